// Finds the dump that the driver has written for a process, be it at rankstack's wish or at the user's.
#pragma once

#include <optional>

#include "mca/probe/probe.h"
#include "util/cuda/core_dump.h"

namespace rankstack::mca::probe_cuda {

// rankstack's own is removed, and the user's stays. One that cannot be read gets a line.
std::optional<cuda::CoreDump> take_dump(Member& member);

}  // namespace rankstack::mca::probe_cuda
