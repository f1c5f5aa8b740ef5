#include "opal/agent/safe/crash.h"

#include <atomic>

#include "opal/agent/safe/arrival.h"
#include "opal/agent/safe/ask_reporter.h"
#include "opal/agent/safe/config.h"
#include "opal/agent/safe/death.h"
#include "opal/agent/safe/guard.h"
#include "opal/agent/safe/held_frames.h"
#include "opal/agent/safe/membership.h"
#include "opal/agent/safe/own_report.h"
#include "opal/agent/safe/stop_threads.h"
#include "opal/agent/safe/uncaught.h"
#include "opal/node/safe/lineage.h"
#include "util/safe/signals.h"
#include "util/safe/text.h"

namespace rankstack::agent {
namespace {

using namespace std::chrono_literals;

// Holds a pid and not a flag, since a forked child inherits it.
std::atomic<int> dying_process;
siginfo_t crash_signal;
ucontext_t* crash_context;
ucontext_t stand_in_context;
// The program's alternate stack may be as small as SIGSTKSZ.
alignas(16) std::array<std::byte, 256 << 10> crash_stack;

void describe_failure(safe::HelperEnd end, int error, safe::Text& reason) {
  if (error != 0 || end == safe::HelperEnd::not_started) {
    reason << "could not be started: " << safe::Error{error != 0 ? error : EAGAIN};
  } else if (end == safe::HelperEnd::timed_out) {
    reason << "did not finish within opal_stacktrace_timeout";
  } else {
    reason << (end == safe::HelperEnd::killed ? "was killed" : "failed");
  }
}

bool is_child_of_rank(safe::Deadline deadline) {
  const int pid = safe::process_id();
  bool is_child = node::is_plainly_child(config.identity, pid);
  if (is_child || config.identity.standing != node::Standing::open) return is_child;
  const auto parent = static_cast<int>(safe::sys(SYS_getppid));
  run_with_descriptors([&] { is_child = node::is_child_by_libraries(config.identity, pid, parent); }, deadline);
  return is_child;
}

void report(node::Answer& answer, safe::Deadline deadline) {
  const record::Event event{.signal = record::Signal::received_by(safe::process_id(), crash_signal)};
  node::Request request = request_from(*crash_context, event, answer);
  request.is_child = is_child_of_rank(deadline.share(10));
  // A rank may well end its own children.
  if (request.is_child && crash_signal.si_signo == SIGTERM) return;
  request.stopped_threads = &stopped_threads;
  request.context = reinterpret_cast<uint64_t>(crash_context);
  hold_frames(*crash_context, request, deadline.share(25, 4s));
  if (crash_signal.si_signo == SIGABRT && !event.signal.sender) {
    run_guarded([&] { find_uncaught_exception(request.held_frames, request.exception); }, deadline.share(10, 1s));
  }

  // What is held back is for a report without the reporter.
  request.deadline = safe::Deadline::after(deadline.left() - std::min<safe::Duration>(deadline.left() / 4, 3s));
  const TaskFolder task = folder_of_this_thread();
  node::Errand errand{request, config.reporter, task.data()};
  const safe::HelperEnd end = run_apart([&] { node::take_to_reporter(errand); }, request.deadline);
  if (answer.is_reported) return;

  safe::Message reason;
  describe_failure(end, errand.error, reason);
  write_own_report(request, reason.view(), deadline, run_with_descriptors);
}

void handle_on_crash_stack(void* /*unused*/) {
  failed_process = safe::process_id();
  for (const Line* line : {&lifeline, &termination_line}) line->tell({node::Note::fails});
  {
    const auto end = safe::Deadline::after(config.timeout);
    // For a thread that is stuck where no other signal reaches it.
    const ScopedTimer last_resort(SIGKILL, end);
    const safe::Deadline deadline = end.share(90);
    install_guard();
    stop_other_threads(deadline.share(10, 500ms));
    node::Answer answer{};
    if (config.reports_something || config.core == CorePolicy::distinct) report(answer, deadline);
    lifeline.tell({node::Note::is_reported});
    settle_core(answer, deadline);
  }
  wait_for_debugger(safe::process_id());
}

}  // namespace

void handle_crash(int signal, siginfo_t* /*info*/, void* context) {
  safe::set_signal_mask(safe::SignalSet::all());
  safe::cpu::Registers registers = safe::cpu::registers_at_call();
  const Arrival arrival = examine_arrival(signal, context, registers);
  if (arrival.context != nullptr) registers = safe::cpu::registers_of(arrival.context->uc_mcontext);
  const int pid = safe::process_id();
  if (dying_process.exchange(pid) == pid) stop_this_thread(registers);

  crash_context = arrival.context != nullptr ? arrival.context : &stand_in_context;
  safe::cpu::set_position(crash_context->uc_mcontext, registers);
  if (arrival.info != nullptr) {
    crash_signal = *arrival.info;
  } else {
    crash_signal.si_signo = signal;
    crash_signal.si_code = safe::unknown_signal_code;
  }
  safe::cpu::call_on_stack(handle_on_crash_stack, crash_stack.data() + crash_stack.size(), nullptr);
  arrange_death(crash_signal, *crash_context, arrival.returns_to_kernel);
}

}  // namespace rankstack::agent
