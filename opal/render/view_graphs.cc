// The job view for programs that draw: Graphviz, and those for flame graphs.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "opal/analysis/call_tree.h"
#include "opal/render/call_text.h"
#include "opal/render/failure_text.h"
#include "opal/render/finding_text.h"
#include "opal/render/view_formats.h"

namespace rankstack::render {
namespace {

using analysis::Branch;
using analysis::JobView;

// Left-aligned lines. Graphviz reads backslashes and entities even inside quotes, and limits the length of a string.
std::string dot_label(const std::vector<std::string>& lines) {
  constexpr size_t width = 120;
  std::vector<std::string> pieces;
  for (const std::string& line : lines) {
    pieces.emplace_back();
    size_t column = 0;
    for (const char letter : escaped(line)) {
      const bool is_within_character = (letter & 0xc0) == 0x80;
      if (column++ >= (letter == ' ' ? width : 2 * width) && !is_within_character) {
        pieces.emplace_back();
        column = 0;
      }
      if (letter == '"' || letter == '\\') pieces.back() += '\\';
      pieces.back() += letter;
      if (letter == '&') pieces.back() += "amp;";
    }
  }
  return fmt::format("\"{}\\l\"", fmt::join(pieces, "\\l\" + \""));
}

void write_nodes(const JobView& view, const std::vector<Branch>& branches, size_t parent, size_t& count,
                 std::string& text) {
  for (const Branch& branch : branches) {
    std::vector<std::string> lines;
    if (branch.lacks_callers) lines.emplace_back("...");
    for (const uint32_t index : branch.steps) {
      const analysis::Step& step = view.steps[index];
      lines.push_back(analysis::describe(step));
    }
    if (branch.group != nullptr && !branch.group->state.empty()) lines.push_back("=> " + branch.group->state);
    if (lines.empty()) lines.emplace_back("(here)");
    const size_t node = ++count;
    const char* colour = branch.has_cause ? ", color=\"#c62828\", penwidth=2" : "";
    text += fmt::format("  n{} [label={}{}];\n", node, dot_label(lines), colour);
    text += fmt::format("  n{} -> n{} [label={}{}];\n", parent, node,
                        dot_label({" " + analysis::name_members(branch, view.unit())}), colour);
    write_nodes(view, branch.forks, node, count, text);
  }
}

std::string cycle_as_dot(const JobView& view) {
  std::vector<CycleStop> stops = stops_of_cycle(view);
  if (stops.empty()) return {};
  std::string text = "  subgraph cluster_cycle {\n    label=\"The cycle\";\n    color=\"#c62828\";\n";
  for (size_t index = 0; index < stops.size(); ++index) {
    stops[index].lines.insert(stops[index].lines.begin(), stops[index].name);
    text += fmt::format("    w{} [label={}, color=\"#c62828\", penwidth=2];\n", index, dot_label(stops[index].lines));
    text +=
        fmt::format("    w{} -> w{} [label=\" waits for\", color=\"#c62828\"];\n", index, (index + 1) % stops.size());
  }
  return text + "  }\n";
}

}  // namespace

std::string view_as_dot(const JobView& view) {
  std::vector<std::string> heading{fmt::format("Verdict: {}", view.verdict.kind), view.verdict.summary,
                                   describe_job(view)};
  std::ranges::move(finding_lines(view.nodes, true, 8), std::inserter(heading, heading.end() - 1));
  std::ranges::move(describe_missing(view), std::back_inserter(heading));
  std::ranges::move(finding_lines(view.nodes, false, 16), std::back_inserter(heading));
  std::string text = fmt::format(
      "digraph job {{\n  node [shape=box, fontname=monospace];\n  edge [fontname=monospace];\n  n0 [label={}, "
      "shape=note];\n",
      dot_label(heading));
  if (const std::vector<std::string> failure = failure_lines(view); !failure.empty()) {
    text += fmt::format("  failure [label={}, shape=note];\n", dot_label(failure));
  }
  size_t count = 0;
  write_nodes(view, analysis::make_tree(view.groups), 0, count, text);
  return text + cycle_as_dot(view) + "}\n";
}

std::string view_as_folded(const JobView& view) {
  std::vector<std::pair<std::string, size_t>> lines;
  std::map<std::string, size_t> line_of;
  for (const analysis::Group& group : view.groups) {
    std::vector<std::string> names;
    for (const uint32_t index : group.path) {
      const analysis::Step& step = view.steps[index];
      names.push_back(step.line != 0 ? fmt::format("{} ({}:{})", step.function, step.file, step.line)
                                     : analysis::describe(step));
    }
    if (names.empty()) names.push_back(fmt::format("[{}]", group.state.empty() ? "no stack" : group.state));
    for (std::string& name : names) std::ranges::replace(name, ';', ':');
    const auto [known, is_new] = line_of.try_emplace(escaped(fmt::format("{}", fmt::join(names, ";"))), lines.size());
    if (is_new) lines.emplace_back(known->first, 0);
    lines[known->second].second += group.count;
  }
  std::string text;
  for (const auto& [path, count] : lines) text += fmt::format("{} {}\n", path, count);
  return text;
}

}  // namespace rankstack::render
