// Tells a rank from a process that it started, which inherits the agent and the rank's variables.
#pragma once

#include "opal/node/safe/request.h"

namespace rankstack::node {

// Whether that is known without a look at other processes. `pid` is that of the process that asks.
inline bool is_plainly_child(const Identity& identity, int pid) {
  return identity.rank >= 0 && (pid != identity.pid || identity.standing == Standing::child);
}

bool has_loaded_mpi(int pid);

// For a process whose standing is open: it is the rank if it has loaded MPI, and those above it have not.
bool is_child_by_libraries(const Identity& identity, int pid, int parent);

}  // namespace rankstack::node
