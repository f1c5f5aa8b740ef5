// The faults in one of NVIDIA's GPU core dumps. It needs neither the driver nor the toolkit.
#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "util/dwarf/elf_file.h"
#include "util/dwarf/source_location.h"

namespace rankstack::cuda {

using Index = std::array<uint32_t, 3>;

struct Thread {
  Index block;
  Index thread;
  uint32_t warp;
  uint32_t lane;
  int active_lanes;  // of its warp; the dump does not say which of them was at fault
};

// Warps of one grid that have the same exception and the same stack.
struct Fault {
  std::string exception;
  std::string detail;  // the driver's own words, which may have the address
  uint32_t gpu = 0;
  std::string gpu_name;
  std::string kernel;  // empty if it is not known
  uint64_t grid = 0;   // 0 likewise
  // Of the first.
  uint32_t multiprocessor = 0;
  std::optional<Thread> thread;  // unless the warp had exited
  size_t warps = 1;
  std::vector<uint64_t> addresses;            // innermost first
  std::vector<dwarf::SourceLocation> places;  // one for each
};

struct CoreDump {
  std::vector<Fault> faults;
  std::set<int> host_threads;  // of its process; on an H100 they were not those that had launched the grids
};

// These throw std::runtime_error, with a clause such as "it is cut short".
CoreDump read_core_dump(dwarf::Bytes bytes);
// Of a regular file. Only its tables are read from the disk, and not the GPU's memory.
CoreDump read_core_dump(int fd);

}  // namespace rankstack::cuda
