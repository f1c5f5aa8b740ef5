#include "opal/agent/safe/crash.h"

#include <atomic>
#include <cstring>

#include "opal/agent/safe/ask_reporter.h"
#include "opal/agent/safe/config.h"
#include "opal/agent/safe/death.h"
#include "opal/agent/safe/guard.h"
#include "opal/agent/safe/held_frames.h"
#include "opal/agent/safe/own_report.h"
#include "opal/agent/safe/stop_threads.h"
#include "util/safe/signals.h"
#include "util/safe/text.h"

namespace rankstack::agent {
namespace {

using namespace std::chrono_literals;

// Holds a pid and not a flag, since a forked child inherits it.
std::atomic<int> dying_process;
const siginfo_t* crash_signal;
ucontext_t* crash_context;
// The program's alternate stack may be as small as SIGSTKSZ.
alignas(16) std::array<std::byte, 256 << 10> crash_stack;

bool is_report_wanted() {
  const auto& sink = *static_cast<const rankstack_sink*>(config.sink->operations);
  return sink.write_report != nullptr || config.core == CorePolicy::distinct;
}

void describe_failure(safe::HelperEnd end, int error, safe::Text& reason) {
  if (error != 0 || end == safe::HelperEnd::not_started) {
    reason << "could not be started: " << safe::Error{error != 0 ? error : EAGAIN};
  } else if (end == safe::HelperEnd::timed_out) {
    reason << "did not finish within opal_stacktrace_timeout";
  } else {
    reason << (end == safe::HelperEnd::killed ? "was killed" : "failed");
  }
}

void report(node::Answer& answer, safe::Deadline deadline) {
  node::Request request = request_from(*crash_context, node::Purpose::crash, answer);
  request.signal = *crash_signal;
  request.stopped_threads = &stopped_threads;
  hold_frames(*crash_context, request, deadline.share(25, 4s));

  // What is held back is for a report without the reporter.
  request.deadline = safe::Deadline::after(deadline.left() - std::min<safe::Duration>(deadline.left() / 4, 3s));
  const TaskFolder task = folder_of_this_thread();
  node::Errand errand{request, config.reporter, task.data()};
  const safe::HelperEnd end = run_apart([&] { node::take_to_reporter(errand); }, request.deadline);
  if (answer.is_reported) return;

  safe::Message reason;
  describe_failure(end, errand.error, reason);
  write_own_report(request, reason.view(), deadline);
}

void handle_on_crash_stack() {
  {
    const auto end = safe::Deadline::after(config.timeout);
    // For a thread that is stuck where no other signal reaches it.
    const ScopedTimer last_resort(SIGKILL, end);
    const safe::Deadline deadline = end.share(90);
    install_guard();
    stop_other_threads(deadline.share(10, 500ms));
    node::Answer answer{};
    if (is_report_wanted()) report(answer, deadline);
    settle_core(answer, deadline);
  }
  wait_for_debugger(safe::process_id());
}

}  // namespace

void handle_crash(int /*signal*/, siginfo_t* info, void* context) {
  safe::set_signal_mask(safe::SignalSet::all());
  auto& interrupted = *static_cast<ucontext_t*>(context);
  const int pid = safe::process_id();
  if (dying_process.exchange(pid) == pid) stop_this_thread(interrupted);

  crash_signal = info;
  crash_context = &interrupted;
  safe::cpu::call_on_stack(handle_on_crash_stack, crash_stack.data() + crash_stack.size());

  const auto& code = safe::cpu::signal_return_code;
  arrange_death(*info, interrupted, std::memcmp(__builtin_return_address(0), code.data(), code.size()) == 0);
}

}  // namespace rankstack::agent
