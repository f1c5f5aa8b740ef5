#include "opal/agent/safe/departure.h"

#include <cstring>

#include "opal/agent/safe/ask_reporter.h"
#include "opal/agent/safe/live_helper.h"
#include "opal/agent/safe/live_stack.h"
#include "opal/agent/safe/membership.h"
#include "opal/agent/safe/own_report.h"
#include "opal/agent/safe/sampler.h"
#include "opal/agent/safe/termination.h"

namespace rankstack::agent {
namespace {

using namespace std::chrono_literals;

// A program may well write a checkpoint and then exit with a failing status. An abort that does not come at once is
// more likely a failure of its own, such as of that checkpoint.
bool is_answer_to_sigterm(const record::Event& event) {
  if (event.fate == record::Fate::abort) return has_had_sigterm_within(1s);
  return has_had_sigterm_within(event.status == 0 ? node::longest_grace : 30s);
}

void report(const record::Event& event, ucontext_t& context) {
  const safe::Deadline deadline = safe::Deadline::after(config.timeout).share(90);
  node::Answer answer{};
  node::Request request = request_from(context, event, answer);
  std::memcpy(&request.blocked.bits, &context.uc_sigmask, sizeof request.blocked.bits);
  // Nothing would catch a fault of this unwinder, so it runs only where it must.
  const auto hold_frames = [&] {
    if (request.held_frames.depth() == 0) unwind_live(context, request.held_frames);
    safe::Text(request.held_by) << config.unwinders[0]->manifest->name;
  };
  if (!config.unwinds_from_outside && config.unwinders[0] != nullptr) hold_frames();

  const node::Attachments other_threads = take_sample(nullptr, deadline.share(10, 50ms));
  request.deadline = deadline.share(75);
  const TaskFolder task = folder_of_this_thread();
  node::Errand errand{request, config.reporter, task.data(), 1, other_threads[node::threads_fd].get()};
  run_unnoticed([&] { node::take_to_reporter(errand); }, request.deadline);
  if (answer.is_reported) return;

  if (config.unwinders[0] != nullptr) hold_frames();
  write_own_report(request, "failed", deadline, run_unnoticed);
}

}  // namespace

void report_departure(const record::Event& event, ucontext_t& context) {
  const int pid = safe::process_id();
  const safe::SignalSet mask = safe::set_signal_mask(safe::SignalSet::all());
  wait_for_report(safe::Deadline::after(config.timeout));
  if (failed_process.exchange(pid) == pid) {
    wait_for_report(safe::Deadline::after(config.timeout));
  } else if (is_answer_to_sigterm(event)) {
    lifeline.tell({node::Note::finishes});
    settle_termination(event.fate == record::Fate::exited && event.status == 0);
  } else {
    reporting_process = pid;
    for (const Line* line : {&lifeline, &termination_line}) line->tell({node::Note::fails, event.fate});
    if (config.reports_something) run_on_own_stack([&] { report(event, context); });
    lifeline.tell({node::Note::is_reported});
    reporting_process = 0;
  }
  safe::set_signal_mask(mask);
}

}  // namespace rankstack::agent
