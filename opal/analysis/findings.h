// What the probes have found, gathered by node.
#pragma once

#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "mca/record/record.h"

namespace rankstack::analysis {

// One line of a probe. It stands once, however many of a node's processes it was said of.
struct NodeFinding : record::Finding {
  using Key = std::tuple<std::string, std::string, int>;
  Key key() const { return {probe, text, repeat}; }

  std::string probe;
  int repeat = 0;          // how often the probe has given this line before, under another heading
  std::vector<int> ranks;  // sorted; empty if it is about the node, or a process without a rank
};

struct NodeFindings {
  std::string host;
  std::vector<int> ranks;             // all that were seen there, sorted
  std::vector<NodeFinding> findings;  // faults first

  bool has_fault() const { return !findings.empty() && findings.front().is_fault; }
};

// Those about the node, and about these of its processes; faults first.
std::vector<NodeFinding> findings_of(const record::Record& record, std::span<const size_t> processes);
// Likewise for all its processes.
std::vector<NodeFinding> findings_of(const record::Record& record);

// Only the nodes that have any, and the faulty ones first.
std::vector<NodeFindings> findings_by_node(std::span<const record::Record> records);

// Such as "n1, n2, n3 and 5 more".
std::string name_hosts(std::span<const std::string> hosts);

}  // namespace rankstack::analysis
