// Reads the tracker's launches from a process, and finds the place in the program that each came from.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mca/host/subject.h"
#include "util/dwarf/symbolizer.h"

namespace rankstack::mca::probe_cuda {

struct PendingLaunch {
  std::string kernel;  // empty for a graph
  std::string site;    // such as "step at solver.cu:112"; empty if it is not known
};

struct LaunchHistory {
  bool is_followed = false;
  std::string error;  // the first lasting one, by its name
  std::string seen_by;
  bool was_reset = false;              // after the error
  std::vector<PendingLaunch> pending;  // the oldest first
  bool may_lack_older = false;
};

// Nothing unless the driver has loaded the tracker. Launches are read only after an error, or if the GPU `has_failed`.
std::optional<LaunchHistory> read_launches(const Subject& process, bool has_failed,
                                           const dwarf::SymbolizerOptions& options, safe::Deadline deadline);

}  // namespace rankstack::mca::probe_cuda
