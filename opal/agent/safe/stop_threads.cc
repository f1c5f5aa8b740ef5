#include "opal/agent/safe/stop_threads.h"

#include <sys/prctl.h>

#include <atomic>

#include "opal/agent/safe/guard.h"
#include "util/safe/io.h"
#include "util/safe/signals.h"
#include "util/safe/strings.h"
#include "util/safe/text.h"

namespace rankstack::agent {
namespace {

using namespace std::chrono_literals;
using safe::sys;

// A main thread that has exited stays listed, but no longer has the process's program.
bool has_main_thread_exited(int pid) {
  char ignored = 0;
  return sys(SYS_readlinkat, AT_FDCWD, safe::FixedText<32>("/proc/", pid, "/exe").c_str(), &ignored, 1) == -ENOENT;
}

// Returns whether the threads could be listed. Goes round again in case one was starting another meanwhile.
bool signal_threads(int pid, int reporting_thread) {
  constexpr int most_rounds = 8;
  for (int round = 0, before = 0; round < most_rounds; ++round) {
    int count = 0;
    const int error =
        safe::for_each_entry(safe::FixedText<32>("/proc/", pid, "/task").c_str(), [&](std::string_view name) {
          const int thread = safe::parse_number<int>(name).value_or(reporting_thread);
          if (thread == reporting_thread || (thread == pid && has_main_thread_exited(pid))) return;
          long error_number = -sys(SYS_tgkill, pid, thread, safe::setuid_signal);
          // With no room to queue a real-time signal, an ordinary one still arrives.
          if (error_number == EAGAIN) error_number = -sys(SYS_tgkill, pid, thread, SIGSEGV);
          if (error_number != ESRCH) ++count;
        });
    if (error != 0) return false;
    stopped_threads.expected = count;
    if (count == std::exchange(before, count)) break;
  }
  return true;
}

}  // namespace

node::ThreadState state_of_this_thread(const safe::cpu::Registers& registers) {
  node::ThreadState state{safe::thread_id(), {}, registers};
  sys(SYS_prctl, PR_GET_NAME, state.name.data());
  return state;
}

void stop_this_thread(const safe::cpu::Registers& registers) {
  safe::set_signal_mask(safe::SignalSet::all());
  const node::ThreadState state = state_of_this_thread(registers);
  const int slot = std::atomic_ref(stopped_threads.count)++;
  if (slot < node::StoppedThreads::capacity) {
    node::ThreadState& entry = stopped_threads.threads[slot];
    entry = {0, state.name, state.registers};
    std::atomic_ref(entry.id) = state.id;
  }
  while (true) sys(SYS_ppoll, nullptr, 0, nullptr, nullptr);
}

void stop_other_threads(safe::Deadline deadline) {
  const int pid = safe::process_id();
  const int thread = safe::thread_id();
  if (!signal_threads(pid, thread)) run_with_descriptors([&] { signal_threads(pid, thread); }, deadline);
  while (std::atomic_ref(stopped_threads.count) < stopped_threads.expected && !deadline.passed()) {
    safe::sleep_for(100us);
  }
}

}  // namespace rankstack::agent
