// Stops the other threads of a dying process for good, and has each leave its registers. Left running, one could
// end the process with status 0 before the report is written, or change what the report describes.
#pragma once

#include "opal/node/safe/request.h"

namespace rankstack::agent {

inline node::StoppedThreads stopped_threads;

node::ThreadState state_of_this_thread(const safe::cpu::Registers& registers);

[[noreturn]] void stop_this_thread(const safe::cpu::Registers& registers);

// Call once, on the thread that reports.
void stop_other_threads(safe::Deadline deadline);

}  // namespace rankstack::agent
