#include "opal/logs/frames/value_lines.h"

#include "opal/logs/pattern.h"
#include "util/safe/strings.h"

namespace rankstack::logs {
namespace {

// Reads up to the end of the text, or to a closing parenthesis that is not its own, and leaves the rest.
std::optional<std::vector<values::Variable>> take_variables(std::string_view& rest) {
  static const Pattern name(R"(^(?P<name>[\w$#@.]+)=)");
  static const Pattern piece(R"(^(?:(?P<string> ?"(?:[^"\\]|\\.)*"(?:\.\.\.)?)|[^"(){},]+|[(){},]))");
  std::vector<values::Variable> variables;
  do {
    const auto named = name.find(rest);
    if (!named) return std::nullopt;
    values::Variable& variable = variables.emplace_back(values::Variable{std::string((*named)["name"]), {}, {}});
    rest.remove_prefix(named->end);
    for (int depth = 0; !rest.empty() && (depth > 0 || (rest[0] != ',' && rest[0] != ')'));) {
      const auto found = piece.find(rest);
      if (!found) return std::nullopt;
      const std::string_view text = rest.substr(0, found->end);
      depth += static_cast<int>(text == "(" || text == "{") - static_cast<int>(text == ")" || text == "}");
      variable.private_value += text;
      variable.value += (*found)["string"].empty() ? text : "<string>";
      rest.remove_prefix(text.size());
    }
    if (variable.private_value == variable.value) variable.private_value.clear();
  } while (safe::take_prefix(rest, ", "));
  return variables;
}

}  // namespace

bool quotes_the_program(std::string_view line) {
  static const Pattern pattern(R"(:\d+\] (?:  [ >] +\d+ \|(?: |$)| {7}locals: |Cause: ))");
  return pattern.find(line).has_value();
}

std::optional<std::vector<values::Variable>> parse_variables(std::string_view text) {
  auto variables = take_variables(text);
  return text.empty() ? variables : std::nullopt;
}

std::vector<values::Variable> take_arguments(std::string& text) {
  static const Pattern start(R"( \([\w$#@.]+=)");
  const auto found = start.find(text);
  std::string_view rest = found ? std::string_view(text).substr(found->start + 2) : "";
  auto arguments = take_variables(rest);
  if (!found || !arguments || !rest.starts_with(')')) return {};
  text = text.substr(0, found->start) + std::string(rest.substr(1));
  return *arguments;
}

}  // namespace rankstack::logs
