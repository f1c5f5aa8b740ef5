// The state of the node's GPUs, from NVML and the kernel's log.
#pragma once

#include "mca/probe/probe.h"

namespace rankstack::mca::probe_cuda {

// A health check gets all of it in words, and a report what is wrong with the GPUs that the job has open. The driver is
// asked from a process of its own, so that its hanging does not cost the rest of what the probe has found.
void tell_of_gpus(Scene& scene);

}  // namespace rankstack::mca::probe_cuda
