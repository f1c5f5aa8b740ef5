// The signal handler. The first thread to arrive reports, and the process then dies of its signal; a thread that
// faults meanwhile just stops. Every step has a deadline, and the loss of one costs only its own part.
#pragma once

#include <csignal>

namespace rankstack::agent {

void handle_crash(int signal, siginfo_t* info, void* context);

}  // namespace rankstack::agent
