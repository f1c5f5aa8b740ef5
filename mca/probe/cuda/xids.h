// The driver's Xid events, from the kernel's log where that may be read. NVML tells only of those that come after it
// was asked, so a process would have to keep the GPUs open throughout a job.
#pragma once

#include <set>

#include "mca/probe/probe.h"

namespace rankstack::mca::probe_cuda {

// For a report, those since the job began, of the GPUs that it has `open`. For a health check, the latest, which may
// long have been dealt with.
void tell_of_xids(const std::set<std::string>& open, Scene& scene);

}  // namespace rankstack::mca::probe_cuda
