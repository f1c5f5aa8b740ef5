#include "opal/agent/safe/death.h"

#include <sys/prctl.h>

#include <cstring>

#include "opal/agent/safe/config.h"
#include "opal/agent/safe/guard.h"
#include "opal/agent/safe/libc.h"
#include "opal/render/safe/lines.h"
#include "util/safe/io.h"
#include "util/safe/signals.h"

namespace rankstack::agent {

using namespace std::chrono_literals;
using safe::sys;

void settle_core(const node::Answer& answer, safe::Deadline deadline) {
  // A core limit of 0 would not stop a core that the kernel pipes to a program.
  if (config.core == CorePolicy::none || answer.core_kept_by != 0) sys(SYS_prctl, PR_SET_DUMPABLE, 0);
  if (config.core != CorePolicy::distinct || !answer.is_reported) return;
  // Once this rank is dead the launcher kills the others, and would cut short the cores that are wanted. So those
  // all start at one moment, and the other ranks wait for theirs.
  if (answer.core_kept_by == 0) {
    const std::chrono::microseconds left(answer.dump_at_us - safe::time_of_day_us());
    return safe::sleep_for(std::clamp<safe::Duration>(left, 0s, std::min<safe::Duration>(deadline.left(), 1s)));
  }
  const safe::ScopedFd awaited(sys(SYS_pidfd_open, answer.core_kept_by, 0));
  if (awaited) safe::wait_readable(awaited.get(), deadline);
}

void wait_for_debugger(int pid) {
  if (config.abort_delay == 0) return;
  safe::Message text;
  const auto prefix = render::process_prefix(config.identity.host.data(), pid);
  render::Lines lines(text, prefix.view());
  if (config.abort_delay < 0) {
    lines.line("Looping forever (MCA parameter opal_abort_delay is < 0)");
  } else {
    lines.line("Delaying for ", config.abort_delay, " seconds before aborting");
  }
  run_guarded([&] { safe::write_all(2, text.view()); }, safe::Deadline::after(1s));

  // The user can still end the wait.
  constexpr auto interrupts = safe::SignalSet::of({SIGINT, SIGTERM, SIGHUP});
  const auto end = safe::Deadline::after(config.abort_delay < 0 ? 24h * 36500 : 1s * config.abort_delay);
  while (!end.passed()) {
    const timespec left = safe::to_timespec(end.left());
    if (sys(SYS_rt_sigtimedwait, &interrupts.bits, nullptr, &left, sizeof interrupts.bits) > 0) return;
  }
}

void arrange_death(const siginfo_t& info, ucontext_t& context, bool returns_to_kernel) {
  const int signal = info.si_signo;
  const int pid = safe::process_id();
  // Ignoring it first drops a second one that was sent meanwhile, which would take the place of the original.
  struct sigaction action{};
  for (const sighandler_t disposition : {SIG_IGN, SIG_DFL}) {
    action.sa_handler = disposition;
    libc_sigaction(signal, &action, nullptr);
  }
  // The first process of a container cannot be killed by a signal that is sent, only by a fault that recurs.
  if (pid == 1 && (info.si_code <= 0 || !returns_to_kernel)) sys(SYS_exit_group, 128 + signal);

  if (info.si_code == safe::unknown_signal_code ||
      sys(SYS_rt_tgsigqueueinfo, pid, safe::thread_id(), signal, &info) != 0) {
    sys(SYS_tgkill, pid, safe::thread_id(), signal);
  }
  const safe::SignalSet all_others = safe::SignalSet::all().without(safe::SignalSet::of({signal}));
  std::memcpy(&context.uc_sigmask, &all_others.bits, sizeof all_others.bits);
  if (!returns_to_kernel) safe::set_signal_mask(all_others);
}

}  // namespace rankstack::agent
