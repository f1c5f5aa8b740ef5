// Runs the selected probes on each target.
#pragma once

#include "mca/base/parameters.h"
#include "opal/capture/target.h"

namespace rankstack::capture {

// A probe that crashes or hangs gets a line that says so.
void run_probes(Targets& targets, const mca::Parameters& parameters, safe::Deadline deadline);

}  // namespace rankstack::capture
