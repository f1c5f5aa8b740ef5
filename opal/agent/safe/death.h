// Ends a process whose crash has been reported, as it would have ended without rankstack.
#pragma once

#include <ucontext.h>

#include <csignal>

#include "opal/node/safe/request.h"

namespace rankstack::agent {

// Applies opal_stacktrace_core.
void settle_core(const node::Answer& answer, safe::Deadline deadline);

// Applies opal_abort_delay.
void wait_for_debugger(int pid);

// The signal is queued again with its own siginfo, and arrives as the handler returns: so the core has the
// original address and registers. `returns_to_kernel` is false where another handler called the agent's.
void arrange_death(const siginfo_t& info, ucontext_t& context, bool returns_to_kernel);

}  // namespace rankstack::agent
