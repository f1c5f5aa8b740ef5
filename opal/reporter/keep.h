// The keeper: one sleeping process for the ranks of a job on a node, from the first MPI_Init to the last MPI_Finalize.
// It is there because some ends leave no process of the job alive to tell of them.
#pragma once

#include "mca/base/settings.h"
#include "util/safe/io.h"

namespace rankstack::reporter {

// Reports the ranks that vanish, get a SIGTERM or hang. Returns when no rank is left.
void keep(safe::ScopedFd listener, const mca::Settings& settings);

}  // namespace rankstack::reporter
