#include "opal/render/finding_text.h"

#include <fmt/format.h>

#include <map>

#include "opal/analysis/rank_ranges.h"

namespace rankstack::render {
namespace {

std::string in_brackets(std::span<const int> ranks) {
  return ranks.empty() ? "" : fmt::format(" ({})", analysis::name_ranks(ranks));
}

struct Row {
  const analysis::NodeFinding* finding;
  std::vector<std::string> hosts{};
  std::vector<int> ranks{};
};

}  // namespace

std::string describe(const analysis::NodeFinding& finding) {
  return fmt::format("{}: {}{}{}", finding.probe, finding.text, in_brackets(finding.ranks),
                     finding.is_fault ? " [fault]" : "");
}

void write_findings(Lines& lines, std::vector<analysis::NodeFinding> findings, std::optional<int> speaker,
                    size_t most_lines) {
  const size_t shown = findings.size() > most_lines ? most_lines - 1 : findings.size();
  for (analysis::NodeFinding& finding : std::span(findings).first(shown)) {
    if (finding.ranks.size() == 1 && finding.ranks[0] == speaker) finding.ranks.clear();
    lines.line(safe::Escaped{describe(finding)});
  }
  if (shown < findings.size()) lines.line("... and ", findings.size() - shown, " more findings of the probes");
}

std::vector<std::string> finding_lines(std::span<const analysis::NodeFindings> nodes, bool are_faults,
                                       size_t most_lines) {
  std::vector<Row> rows;
  std::map<analysis::NodeFinding::Key, size_t> row_of;
  for (const analysis::NodeFindings& node : nodes) {
    for (const analysis::NodeFinding& finding : node.findings) {
      if (finding.is_fault != are_faults) continue;
      const auto [known, is_new] = row_of.try_emplace(finding.key(), rows.size());
      Row& row = is_new ? rows.emplace_back(&finding) : rows[known->second];
      row.hosts.push_back(node.host);
      std::ranges::copy(are_faults ? node.ranks : finding.ranks, std::back_inserter(row.ranks));
    }
  }
  std::vector<std::string> lines;
  for (const Row& row : std::span(rows).first(std::min(rows.size(), most_lines))) {
    // A GPU core dump names no host.
    const std::string where = analysis::name_hosts(row.hosts) + in_brackets(row.ranks);
    lines.push_back(fmt::format("{}{}{}{}: {}", are_faults ? "Fault on " : "", where, where.empty() ? "" : ": ",
                                row.finding->probe, row.finding->text));
  }
  if (rows.size() > most_lines) lines.push_back(fmt::format("{} more are in the JSON view", rows.size() - most_lines));
  return lines;
}

}  // namespace rankstack::render
