// The lines of the probes: in a node's own report, and in the job view.
#pragma once

#include "opal/analysis/findings.h"
#include "opal/render/safe/lines.h"

namespace rankstack::render {

// Such as "verbs: mlx5_0 port 1 is DOWN (Polling) [fault]". `rankstack report` reads that back from a log.
std::string describe(const analysis::NodeFinding& finding);

// In at most `most_lines`. The ranks are named, unless the line is only about `speaker`.
void write_findings(Lines& lines, std::vector<analysis::NodeFinding> findings, std::optional<int> speaker,
                    size_t most_lines);

// The faults, or else all other findings. Nodes of which the same is said share a line.
std::vector<std::string> finding_lines(std::span<const analysis::NodeFindings> nodes, bool are_faults,
                                       size_t most_lines);

}  // namespace rankstack::render
