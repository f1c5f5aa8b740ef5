// The MPI calls of ranks, and a deadlock's cycle, as text.
#pragma once

#include "opal/analysis/job_view.h"

namespace rankstack::render {

// Indented, and in columns. A last line may stand for all that are left out.
std::vector<std::string> call_lines(std::span<const analysis::CallRow> rows, size_t most_lines);

// Such as "1 -> 3 -> 1".
std::string describe_cycle(std::span<const int> cycle);

// A rank of the cycle with its call, or the ranks that are left out.
struct CycleStop {
  std::string name;
  std::vector<std::string> lines;
};

// Few enough to draw. Each waits for the next, and the last for the first.
std::vector<CycleStop> stops_of_cycle(const analysis::JobView& view);

}  // namespace rankstack::render
