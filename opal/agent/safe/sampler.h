// Takes a sample of this process without harming it. A blocked thread is read where it sleeps. A running one gets a
// signal from a timer on its own processor time, which fires only on its way back to the program's code: so no
// call of its own is cut short.
#pragma once

#include <csignal>

#include "opal/node/safe/socket.h"

namespace rankstack::agent {

// The files of a sample, with the program. `own` is what the calling thread was doing, or null to leave that thread
// out. A thread that has not answered by the deadline is marked as missed. Without its threads_fd, there is no sample.
node::Attachments take_sample(const safe::cpu::Registers* own, safe::Deadline deadline);

// While one exists, a running thread that has been sampled rests.
class ScopedRest {
 public:
  ScopedRest();
  ScopedRest(const ScopedRest&) = delete;
  ScopedRest& operator=(const ScopedRest&) = delete;
  ~ScopedRest();
};

// For the handler of the private signal. Returns false unless the signal is one that asks for a stack.
bool answer_sample_timer(const siginfo_t& info, const safe::cpu::Registers& registers);

}  // namespace rankstack::agent
