#include "opal/node/vitals.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include "util/process/byte_size.h"
#include "util/process/cgroup.h"
#include "util/process/proc_files.h"

namespace rankstack::node {
namespace {

using record::Fate;

// Those by which a user or a batch system ends a job.
constexpr auto ending_signals = safe::SignalSet::of({SIGTERM, SIGINT, SIGHUP, SIGXCPU});

record::Event event_from(const process::ProcessState& state) {
  record::Event event{
      .fate = Fate::lost, .signal = {.code = safe::unknown_signal_code}, .time_us = safe::time_of_day_us()};
  const int status = state.wait_status.value_or(0);
  if (state.wait_status && WIFEXITED(status)) {
    event.fate = Fate::exited;
    event.status = WEXITSTATUS(status);
  } else if (state.wait_status) {
    // SIGKILL may have overtaken the SIGTERM that came before it.
    event.signal.number = state.pending.contains(SIGTERM) ? SIGTERM : WTERMSIG(status);
    if (ending_signals.contains(event.signal.number)) event.fate = Fate::terminated;
  }
  return event;
}

}  // namespace

Vitals::Vitals(int pid)
    : folder_(safe::open_file(fmt::format("/proc/{}", pid).c_str(), O_PATH)),
      oom_counter_(process::oom_counter_of(process::read_text("cgroup", folder_.get()))) {
  update();
}

void Vitals::update() {
  // The count comes first, so that it never includes the kill of this process.
  const std::optional<uint64_t> kills = process::read_oom_kills(oom_counter_);
  const process::ProcessState now = state();
  if (now.is_dying || now.resident == 0) return;
  oom_kills_ = kills;
  resident_ = now.resident;
  updated_ = std::chrono::steady_clock::now();
}

std::optional<Vitals::End> Vitals::examine_end() const {
  const process::ProcessState last = state();
  if (last.exists && !last.wait_status && !last.is_dying) return std::nullopt;
  End end{event_from(last), {}, {}};
  const int signal = end.event.signal.number;
  if (end.event.fate == Fate::lost && (signal == 0 || signal == SIGKILL) && oom_kills_ &&
      process::read_oom_kills(oom_counter_) > oom_kills_) {
    end.cause = "out of memory: its cgroup has counted a kill by the kernel";
  }
  if (resident_ != 0 && end.event.fate == Fate::lost) {
    const std::chrono::duration<double> age = std::chrono::steady_clock::now() - updated_;
    end.last_seen = fmt::format("it held {} of memory {:.1f} s before", process::format_size(resident_), age.count());
  }
  return end;
}

}  // namespace rankstack::node
