#include "util/safe/helper_process.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>

// clone under the name that sanitizers do not intercept.
extern "C" int libc_clone(int (*start)(void*), void* stack, int flags, void* argument, ...) asm("__clone");

namespace rankstack::safe {
namespace {

using namespace std::chrono_literals;

struct Start {
  FunctionRef<void()> work;
  int parent;
};

int helper_main(void* argument) {
  const auto& start = *static_cast<const Start*>(argument);
  sys(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
  if (sys(SYS_getppid) != start.parent) return 1;
  const rlimit no_core{0, 0};
  sys(SYS_prlimit64, 0, RLIMIT_CORE, &no_core, nullptr);
  start.work();
  return 0;
}

// Polls, since the ways to wait with a timeout need a descriptor or a signal, and there may be neither.
// A program that ignores SIGCHLD has its children reaped for it, which ends the wait too.
bool wait_for_end(int pid, int& status, Deadline deadline) {
  for (Duration pause = 50us; sys(SYS_wait4, pid, &status, WNOHANG | __WALL, nullptr) == 0;) {
    if (deadline.passed()) return false;
    sleep_for(pause);
    pause = std::min<Duration>(pause + pause / 16, 10ms);
  }
  return true;
}

}  // namespace

HelperEnd run_in_helper(FunctionRef<void()> work, std::span<std::byte> stack, Deadline deadline) {
  Start start{work, process_id()};
  const int pid = libc_clone(helper_main, stack.data() + stack.size(), CLONE_VM | CLONE_UNTRACED, &start);
  if (pid < 0) return HelperEnd::not_started;

  int status = 0;
  if (wait_for_end(pid, status, deadline)) return WIFSIGNALED(status) ? HelperEnd::killed : HelperEnd::finished;
  sys(SYS_kill, pid, SIGKILL);
  // One that is stuck in the kernel is left there; it will never run its own code again.
  wait_for_end(pid, status, Deadline::after(20ms));
  return HelperEnd::timed_out;
}

bool adopts_orphans() {
  int is_subreaper = 0;
  sys(SYS_prctl, PR_GET_CHILD_SUBREAPER, &is_subreaper);
  return is_subreaper != 0 || process_id() == 1;
}

void raise_soft_limit(int resource) {
  rlimit limit{};
  sys(SYS_prlimit64, 0, resource, nullptr, &limit);
  limit.rlim_cur = limit.rlim_max;
  sys(SYS_prlimit64, 0, resource, &limit, nullptr);
}

}  // namespace rankstack::safe
