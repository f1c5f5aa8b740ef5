// What a reader needs beside a verdict that says less than it seems to. The sentences for a summary start with a
// space, and all are empty where there is nothing to add.
#pragma once

#include "opal/analysis/hang/job_hang.h"
#include "opal/analysis/job_view.h"

namespace rankstack::analysis {

// `shown` has each process once, and the view has its groups.
std::string advise_on_health(std::span<const Sighting> shown, const JobView& view);
std::string advise_on_termination(const JobHang& hang, std::span<const Sighting> shown, const JobView& view);

// A note, for a view that has no line at all, or not even a stack.
std::string advise_on_missing_lines(std::span<const Sighting> shown, const JobView& view);

}  // namespace rankstack::analysis
