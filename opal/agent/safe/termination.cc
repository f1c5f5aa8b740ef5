#include "opal/agent/safe/termination.h"

#include <atomic>

#include "opal/agent/safe/arrival.h"
#include "opal/agent/safe/ask_reporter.h"
#include "opal/agent/safe/death.h"
#include "opal/agent/safe/dispositions.h"
#include "opal/agent/safe/live_helper.h"
#include "opal/agent/safe/membership.h"
#include "opal/agent/safe/sampler.h"

namespace rankstack::agent {
namespace {

using namespace std::chrono_literals;

// mpirun and Slurm may each send one. A SIGTERM after this long is a new one.
constexpr auto echo_time = 10s;

std::atomic<int64_t> last_termination_us;

bool was_terminated_within(safe::Duration time) {
  return std::chrono::microseconds(safe::time_of_day_us() - last_termination_us) < time;
}

void save_stacks(const siginfo_t& info, const safe::cpu::Registers& registers, bool is_caught) {
  lifeline.tell({node::Note::has_sigterm});
  // Stacks that were saved for an earlier one were not the program's last.
  termination_line.tell({node::Note::ends_well});
  const record::Event event{.fate = record::Fate::terminated,
                            .signal = record::Signal::received_by(safe::process_id(), info)};
  const node::Request request = request_about(event);
  last_termination_us = request.event.time_us;
  // Open MPI 5 kills the process after 250 ms.
  const node::Attachments sample = take_sample(&registers, safe::Deadline::after(is_caught ? 20ms : 100ms));
  termination_line.open(request, node::descriptors_of(sample));
}

}  // namespace

bool has_had_sigterm_within(safe::Duration time) { return was_terminated_within(time) && termination_line.get() >= 0; }

void settle_termination(bool ends_well) {
  termination_line.tell({ends_well ? node::Note::ends_well : node::Note::ends_badly});
  // Once one rank has gone, the launcher kills the others; they may not yet have been captured, or have ended well.
  termination_line.wait_for_keeper(safe::Deadline::after(config.timeout).share(90, ends_well ? 1s : 5s));
}

void handle_termination(int signal, siginfo_t* info, void* context) {
  const safe::SignalSet mask = safe::set_signal_mask(safe::SignalSet::all());
  const Arrival arrival = examine_arrival(signal, context, safe::cpu::registers_at_call());
  const TerminationAction wanted = termination_action();
  const bool is_fatal = wanted.handler == nullptr && wanted.is_in_force;
  siginfo_t received{.si_signo = signal, .si_code = safe::unknown_signal_code};
  if (arrival.info != nullptr) received = *arrival.info;

  const int pid = safe::process_id();
  const bool is_watched = pid == config.identity.pid && failed_process != pid && config.reports_something;
  if (is_watched && arrival.context != nullptr && reporting_process.exchange(pid) != pid) {
    if (!was_terminated_within(echo_time)) {
      const safe::cpu::Registers registers = safe::cpu::registers_of(arrival.context->uc_mcontext);
      run_on_own_stack([&] { save_stacks(received, registers, !is_fatal); });
    }
    if (is_fatal) settle_termination(false);
    if (!is_fatal) reporting_process = 0;
  } else if (is_fatal) {
    wait_for_report(safe::Deadline::after(config.timeout));
  }

  if (is_fatal) {
    ucontext_t unused;
    return arrange_death(received, unused, false);
  }
  safe::set_signal_mask(mask);
  // A handler that takes one argument ignores the others.
  if (wanted.handler != nullptr) wanted.handler(signal, info, context);
}

}  // namespace rankstack::agent
