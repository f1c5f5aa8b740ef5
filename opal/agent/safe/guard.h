// Keeps the thread that reports a crash from being stopped by a second fault, or by a call that never returns.
// Only that thread may use these, once the others have been told to stop.
#pragma once

#include "util/safe/deadline.h"
#include "util/safe/function_ref.h"
#include "util/safe/helper_process.h"

namespace rankstack::agent {

// Takes over the fault signals and libc's private ones for the rest of the process's life. Any other thread that gets
// one of them stops.
void install_guard();

// Runs `step` on this thread, and abandons it at a fault or at the deadline. Returns whether it ran to its end.
bool run_guarded(safe::FunctionRef<void()> step, safe::Deadline deadline);

// Runs `step` in a helper process, which can be killed even inside a file system that does not answer.
safe::HelperEnd run_apart(safe::FunctionRef<void()> step, safe::Deadline deadline);

// Runs a step that opens files: in a helper, or with no process to spare, on this thread. Descriptors are then closed
// only if none is free, since the rank's peers notice that and may end the job.
void run_with_descriptors(safe::FunctionRef<void()> step, safe::Deadline deadline);

// Sends this thread a signal at the deadline, unless it is destroyed first.
class ScopedTimer {
 public:
  ScopedTimer(int signal, safe::Deadline deadline);
  ScopedTimer(const ScopedTimer&) = delete;
  ScopedTimer& operator=(const ScopedTimer&) = delete;
  ~ScopedTimer();

 private:
  int id_ = -1;
};

}  // namespace rankstack::agent
