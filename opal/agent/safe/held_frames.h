// Unwinds the failed thread inside the process, before anything that could go wrong in the reporter.
#pragma once

#include <ucontext.h>

#include "opal/node/safe/request.h"

namespace rankstack::agent {

// Fills in the request's held frames. It always holds at least the instruction that faulted.
void hold_frames(ucontext_t& context, node::Request& request, safe::Deadline deadline);

}  // namespace rankstack::agent
