// SIGTERM, as from a time limit. The stacks go to the keeper, and the signal then does what it would have done. The
// keeper reports them unless the program goes on to exit with 0.
#pragma once

#include <csignal>

#include "util/safe/deadline.h"

namespace rankstack::agent {

void handle_termination(int signal, siginfo_t* info, void* context);

bool has_had_sigterm_within(safe::Duration time);

// Tells the keeper how the process ends, if it has had a SIGTERM, and waits for what comes of that.
void settle_termination(bool ends_well);

}  // namespace rankstack::agent
