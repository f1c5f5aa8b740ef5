// What the probe needs of hwloc's tree, as plain data.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "util/safe/deadline.h"

namespace rankstack::mca::probe_hwloc {

// Cores and packages have hwloc's logical numbers, as launchers show them; NUMA nodes have the kernel's.
struct Place {
  std::set<int> cores;
  std::set<int> numa_nodes;
  std::set<int> packages;
  size_t cpu_count = 0;
};

struct Topology {
  Place place_of(const std::vector<int>& cpus) const;

  struct Cpu {
    int core;
    int numa_node;
    int package;
  };
  std::map<int, Cpu> cpus;  // by the kernel's number
  Place whole;
  std::map<std::string, Place> cards;  // by their name
  std::map<std::string, Place> gpus;   // by their PCI address
};

// Why the library cannot be loaded, or null.
const char* library_problem();

// Nothing if it cannot be had in time. Devices take far longer than processors, and may then be all that is missing.
std::optional<Topology> load_topology(bool with_devices, safe::Deadline deadline);

}  // namespace rankstack::mca::probe_hwloc
