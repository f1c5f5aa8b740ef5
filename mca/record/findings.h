// What the probes have found, on a node or about one process.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace rankstack::record {

using Facts = std::map<std::string, std::variant<uint64_t, std::string>>;

struct Finding {
  std::string text;
  bool is_fault = false;  // of the node, and not merely worth knowing
};

struct Findings {
  std::vector<Finding> lines;
  Facts facts;

  void say(std::string text, bool is_fault = false) { lines.push_back({std::move(text), is_fault}); }
  bool is_empty() const { return lines.empty() && facts.empty(); }
};

struct ProbeResult {
  std::string probe;
  Findings findings;
};

// All that comes of running one probe.
struct Probed {
  std::string unavailable;  // the reason
  Findings node;
  std::vector<Findings> processes;
  std::vector<std::string> causes;  // for each process; empty unless the probe has changed it
};

// By probe.
using Baseline = std::map<std::string, Findings>;

}  // namespace rankstack::record
