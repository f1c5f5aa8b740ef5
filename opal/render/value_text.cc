#include "opal/render/value_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "opal/analysis/call_path.h"

namespace rankstack::render {
namespace {

std::string assignment(const values::Variable& variable) { return variable.name + '=' + variable.shown(); }

// The values say more than the types of a C++ signature.
std::string without_parameters(const std::string& function) {
  const size_t close = function.rfind(')');
  if (close == std::string::npos || function.find_first_not_of(" &constvlaie", close + 1) != std::string::npos ||
      function.ends_with("operator()")) {
    return function;
  }
  int depth = 0;
  for (size_t place = close; place != 0; --place) {
    depth += static_cast<int>(function[place] == ')') - static_cast<int>(function[place] == '(');
    if (depth == 0) return function.substr(0, place);
  }
  return function;
}

}  // namespace

const record::FrameValues* values_of(const record::Process& process, const record::Frame& frame, size_t level) {
  const auto found = std::ranges::find_if(process.values, [&](const record::FrameValues& each) {
    return each.depth == frame.depth && each.level == level;
  });
  return found != process.values.end() ? &*found : nullptr;
}

std::string with_arguments(const std::string& function, const record::FrameValues* held) {
  if (held == nullptr || held->arguments.empty()) return analysis::shortened(function);
  std::vector<std::string> arguments;
  std::ranges::transform(held->arguments, std::back_inserter(arguments), assignment);
  return fmt::format("{} ({})", analysis::shortened(without_parameters(function)), fmt::join(arguments, ", "));
}

std::vector<std::string> locals_lines(const record::FrameValues* held) {
  constexpr size_t width = 110;
  std::vector<std::string> lines;
  if (held == nullptr) return lines;
  for (const values::Variable& variable : held->locals) {
    const std::string text = assignment(variable);
    if (lines.empty() || lines.back().size() + text.size() > width) {
      lines.push_back(std::string(locals_label) + text);
    } else {
      lines.back() += ", " + text;
    }
  }
  return lines;
}

std::vector<std::string> excerpt_lines(const record::Excerpt& excerpt) {
  std::vector<std::string> lines;
  const size_t width = std::to_string(excerpt.first_line + excerpt.lines.size() - 1).size();
  uint32_t number = excerpt.first_line;
  for (const std::string& text : excerpt.lines) {
    lines.push_back(fmt::format("  {} {:>{}} |{}{}", number == excerpt.line ? '>' : ' ', number, width,
                                text.empty() ? "" : " ", text));
    ++number;
  }
  return lines;
}

}  // namespace rankstack::render
