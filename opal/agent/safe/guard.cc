#include "opal/agent/safe/guard.h"

#include <sys/time.h>

#include <array>

#include "opal/agent/safe/libc.h"
#include "opal/agent/safe/private_signal.h"
#include "opal/agent/safe/stop_threads.h"
#include "opal/node/safe/courier.h"
#include "util/safe/io.h"
#include "util/safe/signals.h"

namespace rankstack::agent {
namespace {

using safe::sys;

// For the compiler's setjmp, which unlike libc's no sanitizer or fortified build intercepts.
using JumpBuffer = std::array<void*, 5>;

// An unwinder that is lost may call abort. libunwind blocks all that it can while it waits for the loader's lock.
constexpr int timer_signal = safe::cancel_signal;
constexpr safe::SignalSet guarded_signals{
    safe::fault_signals.bits | safe::SignalSet::of({SIGABRT, SIGALRM, timer_signal, safe::setuid_signal}).bits};
constexpr safe::SignalSet all_but_guarded = safe::SignalSet::all().without(guarded_signals);

int guarded_process;
int guarded_thread;
JumpBuffer* way_out;
const safe::Deadline* step_deadline;
alignas(16) std::array<std::byte, 128 << 10> helper_stack;

void handle_second_signal(int signal, siginfo_t* info, void* context) {
  if (safe::process_id() != guarded_process) sys(SYS_exit_group, 1);  // a helper
  if (safe::thread_id() != guarded_thread) {
    stop_this_thread(safe::cpu::registers_of(static_cast<ucontext_t*>(context)->uc_mcontext));
  }
  const bool is_from_outside = safe::is_sent(info->si_code) && info->si_pid != guarded_process;
  const bool is_early =
      !safe::fault_signals.contains(signal) && signal != SIGABRT && (way_out == nullptr || !step_deadline->passed());
  if (is_from_outside || is_early) return;
  if (way_out != nullptr) __builtin_longjmp(way_out->data(), 1);
  sys(SYS_kill, guarded_process, SIGKILL);
}

[[gnu::noinline]] bool run_until_escape(safe::FunctionRef<void()> step) {
  JumpBuffer buffer;
  const auto leave = [](bool has_finished) {
    safe::set_signal_mask(safe::SignalSet::all());
    way_out = nullptr;
    return has_finished;
  };
  if (__builtin_setjmp(buffer.data()) != 0) return leave(false);
  way_out = &buffer;
  safe::set_signal_mask(all_but_guarded);
  step();
  return leave(true);
}

}  // namespace

void install_guard() {
  give_up_private_signal();
  guarded_process = safe::process_id();
  guarded_thread = safe::thread_id();
  // A second signal would start at the top of the alternate stack, on the frame of the first.
  const stack_t none{.ss_flags = SS_DISABLE};
  sys(SYS_sigaltstack, &none, nullptr);

  struct sigaction action{};
  action.sa_sigaction = handle_second_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  libc_sigaction(SIGSEGV, &action, nullptr);
  for (int signal = 1; signal <= safe::SignalSet::highest; ++signal) {
    if (guarded_signals.contains(signal)) safe::install_private_handler(signal, handle_second_signal, SA_ONSTACK);
  }
}

bool run_guarded(safe::FunctionRef<void()> step, safe::Deadline deadline) {
  step_deadline = &deadline;
  const ScopedTimer timer(timer_signal, deadline);
  // That timer needs room in the signal queue, and this one does not.
  const auto left = std::chrono::ceil<std::chrono::microseconds>(deadline.left()).count() + 1;
  const itimerval alarm{{}, {left / std::micro::den, left % std::micro::den}};
  sys(SYS_setitimer, ITIMER_REAL, &alarm, nullptr);
  const bool has_finished = run_until_escape(step);
  step_deadline = nullptr;
  return has_finished;
}

safe::HelperEnd run_apart(safe::FunctionRef<void()> step, safe::Deadline deadline) {
  // If the kernel killed the helper for a blocked fault, before Linux 5.16 it would kill all who share its memory.
  const auto step_with_faults_caught = [&] {
    safe::set_signal_mask(all_but_guarded);
    step();
  };
  return safe::run_in_helper(step_with_faults_caught, helper_stack, deadline);
}

void run_with_descriptors(safe::FunctionRef<void()> step, safe::Deadline deadline) {
  const auto in_helper = [&] {
    node::free_descriptors();
    step();
  };
  const auto in_place = [&] {
    if (!safe::open_file("/", O_PATH)) node::free_descriptors();
    step();
  };
  if (run_apart(in_helper, deadline) == safe::HelperEnd::not_started) run_guarded(in_place, deadline);
}

ScopedTimer::ScopedTimer(int signal, safe::Deadline deadline) {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = signal;
  event._sigev_un._tid = safe::thread_id();
  if (sys(SYS_timer_create, CLOCK_MONOTONIC, &event, &id_) != 0) return;
  // A time of zero would disarm it.
  const itimerspec once{{}, safe::to_timespec(deadline.left() + safe::Duration(1))};
  sys(SYS_timer_settime, id_, 0, &once, nullptr);
}

ScopedTimer::~ScopedTimer() { sys(SYS_timer_delete, id_); }

}  // namespace rankstack::agent
