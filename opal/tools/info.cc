// `rankstack info`: the components, the parameters and who gets each signal.
#include <fmt/format.h>

#include <cstring>

#include "config.h"
#include "mca/base/parameters.h"
#include "mca/base/selection.h"
#include "mca/base/signal_list.h"
#include "mca/host/all_components.h"
#include "mca/host/host.h"
#include "opal/agent/safe/giving_way.h"
#include "opal/render/view_formats.h"
#include "opal/tools/command.h"
#include "util/process/isolated.h"

namespace rankstack::tools {
namespace {

using render::escaped;

// One component, parameter or signal.
struct Item {
  std::string key;  // how its lines start in the parsable form
  std::string heading;
  std::vector<std::pair<std::string, std::string>> facts;
};

bool is_selected(const mca::Component& component, const mca::Parameters& parameters) {
  for (const mca::Parameter* parameter : mca::declared::all) {
    if (parameter->framework == nullptr || parameter->framework != component.framework()) continue;
    const std::string_view text = parameters.text(*parameter);
    const bool is_sink = parameter->syntax == mca::Syntax::sink;
    return mca::Selection(is_sink ? mca::SinkChoice(text).name : text).includes(component.name());
  }
  return false;
}

std::string status_of(const mca::Component& component, const mca::Parameters& parameters) {
  const auto [reason, failure] = process::run_isolated([&] { return mca::Host(parameters, component).query(); },
                                                       safe::Deadline::after(mca::loading_time));
  if (!failure.empty()) return "unavailable: its query " + failure;
  if (!reason.empty()) return "unavailable: " + reason;
  return is_selected(component, parameters) ? "available, selected" : "available, not selected";
}

std::vector<Item> component_items(const mca::Parameters& parameters) {
  std::vector<Item> items;
  for (const mca::Component& component : parameters.registry().all()) {
    Item item{fmt::format("mca:{}:{}", component.framework(), component.name()),
              fmt::format("MCA {}: {}", component.framework(), component.name()),
              {{"priority", std::to_string(component.manifest->priority)},
               {"status", status_of(component, parameters)},
               {"help", component.manifest->help}}};
    if (component.path != nullptr) item.facts.insert(item.facts.end() - 1, {"file", component.path});
    items.push_back(std::move(item));
  }
  return items;
}

std::vector<Item> parameter_items(const mca::Parameters& parameters) {
  std::vector<Item> items;
  parameters.for_each([&](const mca::Parameter& parameter) {
    const mca::Value value = parameters.value(parameter);
    safe::Path source;
    safe::Message valid;
    mca::describe_source(value.setting, source);
    parameters.describe_valid_values(parameter, valid);
    items.push_back({fmt::format("mca:opal:base:param:{}", parameter.declared.name),
                     parameter.declared.name,
                     {{"value", std::string(value.text)},
                      {"source", source.c_str()},
                      {"default", parameter.declared.default_value},
                      {"valid", valid.c_str()},
                      {"help", parameter.declared.help}}});
  });
  return items;
}

std::vector<Item> signal_items(const mca::Parameters& parameters) {
  const auto list = mca::parse_signal_list(parameters.text(mca::declared::signal));
  std::vector<Item> items;
  for (int signal = 1; list && signal <= safe::SignalSet::highest; ++signal) {
    if (!list->signals.contains(signal)) continue;
    const char* owner = "the program's own handler if it has one, and then rankstack";
    if (safe::harmless_signals.contains(signal)) owner = "not rankstack, since it does not end a process";
    if (!parameters.flag(mca::declared::enable)) owner = "not rankstack, since opal_stacktrace_enable is false";
    items.push_back({fmt::format("signal:{}", signal),
                     fmt::format("{} ({})", safe::describe_signal(signal), signal),
                     {{"goes to", owner}}});
  }
  if (list && !list->signals.contains(SIGTERM) && parameters.flag(mca::declared::enable) &&
      parameters.flag(mca::declared::peers)) {
    items.push_back({fmt::format("signal:{}", SIGTERM),
                     fmt::format("{} ({})", safe::describe_signal(SIGTERM), SIGTERM),
                     {{"goes to", "rankstack, which saves the stacks, and then to the program"}}});
  }
  std::vector<std::string_view> names;
  names.reserve(agent::yielding_libraries.size());
  for (const auto& library : agent::yielding_libraries) names.push_back(library.name);
  items.push_back({"signal:all", "All of these", {{"taken from", fmt::format("{}", fmt::join(names, ", "))}}});
  return items;
}

void print_parsable(const std::vector<Item>& items) {
  for (const Item& item : items) {
    for (auto [name, value] : item.facts) {
      std::ranges::replace(name, ' ', '_');
      fmt::print("{}:{}:{}\n", item.key, name, escaped(value));
    }
  }
}

// The help stands on a line of its own, and so do the valid values.
void print_for_people(std::string_view title, const std::vector<Item>& items) {
  fmt::print("\n{}\n", title);
  for (const Item& item : items) {
    std::vector<std::string> brief;
    std::string below;
    for (const auto& [name, value] : item.facts) {
      if (name == "help") {
        below.insert(0, fmt::format("      {}\n", escaped(value)));
      } else if (name == "valid") {
        below += fmt::format("      Valid values: {}\n", escaped(value));
      } else {
        const char* quote = name == "value" || name == "default" ? "\"" : "";
        brief.push_back(fmt::format("{0}: {1}{2}{1}", name, quote, escaped(value)));
      }
    }
    fmt::print("  {}  ({})\n{}", item.heading, fmt::join(brief, "; "), below);
  }
}

}  // namespace

int info(const Assignments& assignments, bool is_parsable) {
  const Setup setup(assignments);
  const mca::Parameters& parameters = setup.parameters;

  const std::array<std::pair<std::string_view, std::vector<Item>>, 3> sections{
      {{"Components", component_items(parameters)},
       {"Parameters", parameter_items(parameters)},
       {"Signals", signal_items(parameters)}}};
  fmt::print("{}{}\n", is_parsable ? "rankstack:version:" : "rankstack ", PACKAGE_VERSION);
  for (const auto& [title, items] : sections) {
    if (is_parsable) {
      print_parsable(items);
    } else {
      print_for_people(title, items);
    }
  }
  return 0;
}

}  // namespace rankstack::tools
