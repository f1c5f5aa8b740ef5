// SIGTERM, as from a time limit. The stacks go to the keeper, and the signal then does what it would have done. The
// keeper reports them unless the program goes on to exit with 0.
#pragma once

#include <csignal>

namespace rankstack::agent {

void handle_termination(int signal, siginfo_t* info, void* context);

// Whether the way in which the process now ends is likely to be its answer to a SIGTERM.
bool is_being_terminated();

// Tells the keeper how the process ends, if it has had a SIGTERM, and waits for what comes of that.
void settle_termination(bool ends_well);

}  // namespace rankstack::agent
