#include "mca/base/parameters.h"

#include "mca/base/selection.h"
#include "mca/base/signal_list.h"
#include "util/safe/strings.h"

namespace rankstack::mca {
namespace {

using Checked = std::optional<std::string_view>;

Checked find_choice(std::string_view choices, std::string_view value) {
  while (!choices.empty()) {
    const std::string_view choice = safe::take_field(choices, ",");
    if (safe::equals_in_any_case(choice, value)) return choice;
  }
  return std::nullopt;
}

Checked check_bool(std::string_view value) {
  if (const auto number = safe::parse_number<long>(value)) return *number != 0 ? "true" : "false";
  if (find_choice("true,t,yes,y,on,enabled", value)) return "true";
  if (find_choice("false,f,no,n,off,disabled", value)) return "false";
  return std::nullopt;
}

Checked check_integer(const rankstack_parameter& declared, std::string_view value) {
  safe::take_prefix(value, "+");
  const auto number = safe::parse_number<long>(value);
  return number && *number >= declared.minimum && *number <= declared.maximum ? Checked(value) : std::nullopt;
}

// The value in its one spelling, or nothing if it is bad.
Checked check_value(const Parameter& parameter, std::string_view value, const Registry& registry) {
  const auto valid_if = [&](bool is_valid) { return is_valid ? Checked(value) : std::nullopt; };
  switch (parameter.syntax) {
    case Syntax::sink: return valid_if(SinkChoice(value).is_valid(registry));
    case Syntax::selection: return valid_if(Selection(value).is_valid(registry, parameter.framework));
    case Syntax::signals: return valid_if(parse_signal_list(value).has_value());
    case Syntax::plain: break;
  }
  switch (parameter.declared.type) {
    case RANKSTACK_BOOL: return check_bool(value);
    case RANKSTACK_INTEGER: return check_integer(parameter.declared, value);
    case RANKSTACK_CHOICE: return find_choice(parameter.declared.choices, value);
    case RANKSTACK_STRING: break;
  }
  return value;
}

void list_components(const Parameter& parameter, const Registry& registry, safe::Text& text) {
  std::string_view separator;
  for (const Component& component : registry.of(parameter.framework)) {
    text << separator << component.name();
    if (parameter.syntax == Syntax::sink &&
        SinkChoice(safe::Message(component.name(), ":x").view()).is_valid(registry)) {
      text << (component.name() == "file" ? "[:BASE]" : "[:ARGUMENT]");
    }
    separator = ", ";
  }
}

}  // namespace

void Parameters::for_each(safe::FunctionRef<void(const Parameter&)> visit) const {
  for (const Parameter* parameter : declared::all) visit(*parameter);
  for (const Component& component : registry_.all()) for_each_of(*component.manifest, visit);
}

void Parameters::for_each_of(const rankstack_manifest& manifest, safe::FunctionRef<void(const Parameter&)> visit) {
  for (const rankstack_parameter& declared : std::span(manifest.parameters, manifest.parameter_count)) {
    const safe::Message name("opal_stacktrace_", manifest.framework, '_', manifest.name, '_', declared.name);
    Parameter parameter{declared};
    parameter.declared.name = name.c_str();
    visit(parameter);
  }
}

Value Parameters::value(const Parameter& parameter) const {
  const Setting* setting = settings_.find(parameter.declared.name);
  const Checked checked = setting != nullptr ? check_value(parameter, setting->value, registry_) : std::nullopt;
  return checked ? Value{*checked, setting} : Value{parameter.declared.default_value};
}

long Parameters::integer(const Parameter& parameter) const {
  return safe::parse_number<long>(text(parameter)).value_or(0);
}

bool Parameters::is_bad(const Parameter& parameter) const {
  return settings_.find(parameter.declared.name) != value(parameter).setting;
}

void Parameters::describe_valid_values(const Parameter& parameter, safe::Text& text) const {
  const rankstack_parameter& declared = parameter.declared;
  if (parameter.syntax == Syntax::signals) {
    text << "numbers of signals that can be caught, separated by commas, each perhaps with :complain";
  } else if (parameter.syntax != Syntax::plain) {
    if (parameter.syntax == Syntax::selection) text << "all, or a list (a,b or ^a,b) of ";
    list_components(parameter, registry_, text);
  } else if (declared.type == RANKSTACK_BOOL) {
    text << "true, false";
  } else if (declared.type == RANKSTACK_INTEGER) {
    text << "whole numbers from " << declared.minimum << " to " << declared.maximum;
  } else if (declared.type == RANKSTACK_CHOICE) {
    for (std::string_view rest = declared.choices; !rest.empty();) {
      text << safe::take_field(rest, ",") << (rest.empty() ? "" : ", ");
    }
  } else {
    text << "any text";
  }
}

void Parameters::check(Complain complain) const {
  for (const Setting& setting : settings_.all()) {
    safe::Message source;
    describe_source(&setting, source);
    bool is_known = false;
    safe::Message names;
    for_each([&](const Parameter& parameter) {
      names << (names.view().empty() ? "" : ", ") << parameter.declared.name;
      if (setting.name != parameter.declared.name) return;
      is_known = true;
      if (!is_bad(parameter)) return;
      safe::Message message("bad value \"", safe::first(setting.value, 200), "\" for ", setting.name, " (from ",
                            source.view(), "); using ", parameter.declared.default_value, ". Valid values: ");
      describe_valid_values(parameter, message);
      complain(message.view());
    });
    if (!is_known) {
      complain(safe::Message("unknown parameter ", safe::first(setting.name, 200), " (from ", source.view(),
                             "). Valid names: ", names.view())
                   .view());
    }
  }
}

void describe_source(const Setting* setting, safe::Text& text) {
  if (setting == nullptr) {
    text << "default";
  } else if (!setting->file.empty()) {
    text << "file " << setting->file << ':' << setting->line;
  } else if (setting->source == Source::override_file) {
    text << "override file";
  } else {
    text << (setting->source == Source::command_line ? "command line" : "environment");
  }
}

}  // namespace rankstack::mca
