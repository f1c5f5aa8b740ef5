// Runs the selected probes on each victim.
#pragma once

#include "mca/base/parameters.h"
#include "opal/capture/victim.h"

namespace rankstack::capture {

// A probe that crashes or hangs gets a line that says so.
void run_probes(Victims& victims, const mca::Parameters& parameters, safe::Deadline deadline);

}  // namespace rankstack::capture
