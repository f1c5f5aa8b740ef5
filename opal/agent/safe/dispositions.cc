#include "opal/agent/safe/dispositions.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "opal/agent/safe/config.h"
#include "opal/agent/safe/crash.h"
#include "opal/agent/safe/libc.h"
#include "opal/agent/safe/termination.h"
#include "util/safe/io.h"
#include "util/safe/mappings.h"
#include "util/safe/scoped_pages.h"
#include "util/safe/strings.h"

namespace rankstack::agent {
namespace {

using Action = struct sigaction;

safe::SignalSet managed;
bool watches_termination;
bool has_stood_in_front;
int managing_process;
// What the program is told while the kernel has one of the agent's handlers.
std::array<Action, safe::SignalSet::highest + 1> believed;
// Spares a program that sets its handlers over and over the reading of its mappings.
std::array<std::atomic<sighandler_t>, 8> known_own_handlers;
std::atomic<size_t> known_own_count;

Action crash_action() {
  Action action{};
  action.sa_sigaction = handle_crash;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigfillset(&action.sa_mask);
  return action;
}

// The mappings are read, and not the loader's list, since this may run in a handler or after fork.
bool gives_way(sighandler_t handler) {
  if (std::ranges::any_of(known_own_handlers, [&](const auto& known) { return known == handler; })) return false;
  bool is_yielding = false;
  const safe::ScopedFd maps = safe::open_file("/proc/thread-self/maps");
  const safe::ScopedPages buffer(8192);
  if (!maps || !buffer) return false;
  safe::for_each_mapping(maps.get(), buffer.characters(), [&](const safe::Mapping& mapping, std::string_view path) {
    if (!mapping.contains(reinterpret_cast<uint64_t>(handler))) return;
    for (size_t index = 0; index < yielding_libraries.size(); ++index) {
      is_yielding |= safe::is_library(path, yielding_libraries[index].stem) && !config.library_keeps_handler[index];
    }
  });
  if (!is_yielding) known_own_handlers[known_own_count++ % known_own_handlers.size()] = handler;
  return is_yielding;
}

int stand_in(int signal, const Action& shown) {
  believed[signal] = shown;
  const Action action = crash_action();
  return libc_sigaction(signal, &action, nullptr);
}

// With SA_RESETHAND the kernel would put back the real default, and the crash that follows would go unreported.
void run_handler_once(int signal, siginfo_t* info, void* context) {
  const Action once = believed[signal];
  stand_in(signal, Action{});
  // A handler that takes one argument ignores the others.
  if (once.sa_handler != SIG_DFL) once.sa_sigaction(signal, info, context);
}

bool is_agents(const Action& action) {
  return action.sa_sigaction == handle_crash || action.sa_sigaction == run_handler_once ||
         action.sa_sigaction == handle_termination;
}

bool is_watched(int signal) { return signal == SIGTERM && watches_termination && !managed.contains(signal); }

// The program's handler keeps its flags and its mask.
int stand_in_front(const Action& wanted) {
  if (wanted.sa_handler == SIG_IGN) return next.sigaction(SIGTERM, &wanted, nullptr);
  const bool is_default = wanted.sa_handler == SIG_DFL || (!is_agents(wanted) && gives_way(wanted.sa_handler));
  if (!is_agents(wanted)) believed[SIGTERM] = is_default ? Action{} : wanted;
  Action action = believed[SIGTERM];
  if (action.sa_handler == SIG_DFL) action.sa_flags = SA_ONSTACK | SA_RESTART;
  action.sa_flags |= SA_SIGINFO;
  action.sa_sigaction = handle_termination;
  return libc_sigaction(SIGTERM, &action, nullptr);
}

// A child of vfork shares these tables with its parent, but not its signal actions.
bool is_managed(int signal) {
  return (managed.contains(signal) || is_watched(signal)) && safe::process_id() == managing_process;
}

enum class Owner : uint8_t { agent, program };

// Returns who has the signal now, or nothing if the kernel refused.
std::optional<Owner> apply(int signal, const Action& wanted) {
  const auto unless_failed = [](int result, Owner owner) { return result == 0 ? std::optional(owner) : std::nullopt; };
  if (is_watched(signal)) return unless_failed(stand_in_front(wanted), Owner::program);
  if (wanted.sa_handler == SIG_DFL) return unless_failed(stand_in(signal, wanted), Owner::agent);
  const bool is_ignored = wanted.sa_handler == SIG_IGN;
  // A program that chains to the handler it found gets the agent's in place of the one that gave way.
  if (is_agents(wanted) || (!is_ignored && gives_way(wanted.sa_handler))) {
    return unless_failed(stand_in(signal, crash_action()), Owner::agent);
  }
  Action action = wanted;
  if (!is_ignored && (wanted.sa_flags & SA_RESETHAND) != 0) {
    believed[signal] = wanted;
    action.sa_sigaction = run_handler_once;
    action.sa_flags |= SA_SIGINFO;
  }
  return unless_failed(next.sigaction(signal, &action, nullptr), Owner::program);
}

sighandler_t set_handler(int signal, sighandler_t handler, int flags) {
  Action action{};
  Action old{};
  action.sa_handler = handler;
  action.sa_flags = flags;
  return program_sigaction(signal, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

}  // namespace

void manage_in_this_process() { managing_process = safe::process_id(); }

safe::SignalSet manage_signals(safe::SignalSet signals, Visibility visibility) {
  manage_in_this_process();
  const safe::SignalSet before = std::exchange(managed, signals.without(safe::harmless_signals));
  safe::SignalSet kept;
  for (int signal = 1; signal <= safe::SignalSet::highest; ++signal) {
    Action current{};
    if ((!managed.contains(signal) && !before.contains(signal)) || libc_sigaction(signal, nullptr, &current) != 0) {
      continue;
    }
    const bool is_taken = current.sa_sigaction == handle_crash;
    if (!managed.contains(signal)) {
      const Action original = is_taken ? Action{} : believed[signal];
      if (is_agents(current)) libc_sigaction(signal, &original, nullptr);
    } else if (is_taken || (!is_agents(current) && apply(signal, current) == Owner::agent)) {
      if (visibility == Visibility::shown) believed[signal] = crash_action();
    } else {
      kept.add(signal);
    }
  }
  return kept;
}

void watch_termination() {
  // The first process of a container ignores a signal for which it has no handler.
  watches_termination = config.reports_something && safe::process_id() != 1;
  Action current{};
  if (!is_watched(SIGTERM) || libc_sigaction(SIGTERM, nullptr, &current) != 0 || is_agents(current)) return;
  // A handler that came unseen while the agent's was there may chain to it, and must not be put behind it.
  if (has_stood_in_front && current.sa_handler != SIG_DFL && !gives_way(current.sa_handler)) return;
  next.sigaction(SIGTERM, nullptr, &current);
  has_stood_in_front = stand_in_front(current) == 0;
}

TerminationAction termination_action() {
  Action current{};
  libc_sigaction(SIGTERM, nullptr, &current);
  return {believed[SIGTERM].sa_sigaction, current.sa_sigaction == handle_termination};
}

int program_sigaction(int signal, const Action* action, Action* old) {
  if (!is_managed(signal)) return next.sigaction(signal, action, old);
  Action current{};
  libc_sigaction(signal, nullptr, &current);
  if (is_agents(current)) {
    const int in_force = current.sa_flags;
    current = believed[signal];
    // siginterrupt changes this one behind the agent's back.
    if (is_watched(signal) && current.sa_handler != SIG_DFL)
      current.sa_flags = (current.sa_flags & ~SA_RESTART) | (in_force & SA_RESTART);
  } else {
    next.sigaction(signal, nullptr, &current);
  }
  if (action != nullptr && !apply(signal, *action)) return -1;
  if (old != nullptr) *old = current;
  return 0;
}

sighandler_t program_signal(int signal, sighandler_t handler) {
  if (!is_managed(signal) || handler == SIG_ERR) return next.signal(signal, handler);
  if (!is_watched(signal)) return set_handler(signal, handler, SA_RESTART);
  // Only libc knows whether siginterrupt has asked for calls not to be restarted.
  Action old{};
  Action made{};
  program_sigaction(signal, nullptr, &old);
  if (next.signal(signal, handler) == SIG_ERR || next.sigaction(signal, nullptr, &made) != 0) return SIG_ERR;
  stand_in_front(made);
  return old.sa_handler;
}

sighandler_t program_sysv_signal(int signal, sighandler_t handler) {
  if (!is_managed(signal) || handler == SIG_ERR) return next.sysv_signal(signal, handler);
  return set_handler(signal, handler, static_cast<int>(SA_RESETHAND | SA_NODEFER));
}

}  // namespace rankstack::agent
