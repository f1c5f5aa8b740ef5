#include "opal/analysis/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "opal/analysis/rank_ranges.h"

namespace rankstack::analysis {
namespace {

enum class Which : uint8_t { all, faults, known };

class Gathering {
 public:
  void add(std::span<const record::ProbeResult> results, std::optional<int> rank, Which which = Which::all) {
    for (const auto& [probe, findings] : results) {
      std::map<std::string_view, int> repeats;
      for (const record::Finding& line : findings.lines) {
        const NodeFinding finding{line, probe, repeats[line.text]++};
        auto known = place_of_.find(finding.key());
        if (known == place_of_.end()) {
          if (which == Which::known || (which == Which::faults && !line.is_fault)) continue;
          known = place_of_.emplace(finding.key(), all_.size()).first;
          all_.push_back(finding);
        }
        if (rank) all_[known->second].ranks.push_back(*rank);
      }
    }
  }

  void add_processes(const record::Record& record, Which which = Which::all) {
    for (const record::Process& process : record.processes) add(process.probes, process.own_rank(), which);
  }

  std::vector<NodeFinding> finish() {
    for (NodeFinding& finding : all_) sort_once_each(finding.ranks);
    std::ranges::stable_partition(all_, &NodeFinding::is_fault);
    return std::move(all_);
  }

 private:
  std::vector<NodeFinding> all_;
  std::map<NodeFinding::Key, size_t> place_of_;
};

NodeFindings gather(const std::string& host, std::span<const record::Record* const> records) {
  NodeFindings node{host};
  Gathering gathering;
  // A later look at the node has the higher counts, but a fault may have passed by then.
  const record::Record* latest = nullptr;
  for (const record::Record* record : records) {
    if (!record->is_from_log && !record->probes.empty() && (latest == nullptr || record->time_us >= latest->time_us))
      latest = record;
  }
  for (const record::Record* record : records) {
    gathering.add(record->probes, std::nullopt, record == latest || record->is_from_log ? Which::all : Which::faults);
  }
  for (const record::Record* record : records) gathering.add_processes(*record);
  node.findings = gathering.finish();
  if (node.findings.empty()) return node;

  for (const record::Record* record : records) {
    for (const record::Process& process : record->processes) {
      if (const auto rank = process.own_rank()) node.ranks.push_back(*rank);
    }
  }
  sort_once_each(node.ranks);
  return node;
}

}  // namespace

std::vector<NodeFinding> findings_of(const record::Record& record, std::span<const size_t> processes) {
  Gathering gathering;
  gathering.add(record.probes, std::nullopt);
  for (const size_t index : processes) gathering.add(record.processes[index].probes, std::nullopt);
  gathering.add_processes(record, Which::known);
  return gathering.finish();
}

std::vector<NodeFinding> findings_of(const record::Record& record) {
  return gather(record.host, std::array{&record}).findings;
}

std::vector<NodeFindings> findings_by_node(std::span<const record::Record> records) {
  std::map<std::string, std::vector<const record::Record*>> by_host;
  for (const record::Record& record : records) by_host[record.host].push_back(&record);
  std::vector<NodeFindings> nodes;
  for (const auto& [host, own] : by_host) {
    if (NodeFindings node = gather(host, own); !node.findings.empty()) nodes.push_back(std::move(node));
  }
  std::ranges::stable_partition(nodes, &NodeFindings::has_fault);
  return nodes;
}

std::string name_hosts(std::span<const std::string> hosts) {
  constexpr size_t most = 4;
  if (hosts.size() <= most) return fmt::format("{}", fmt::join(hosts, ", "));
  return fmt::format("{} and {} more", fmt::join(hosts.first(most - 1), ", "), hosts.size() - most + 1);
}

}  // namespace rankstack::analysis
