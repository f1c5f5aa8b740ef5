// Decides who gets each signal. The agent stands in for the default action: a handler that the program installs
// gets the signal straight from the kernel, as it would without rankstack, and the agent's handler comes back
// when the program gives the signal up. A runtime that lives on SIGSEGV never passes through here.
#pragma once

#include <csignal>

#include "util/safe/signals.h"

namespace rankstack::agent {

// Whether a program that asks for the current action sees the agent's handler, or the default that it stands for.
enum class Visibility : uint8_t { hidden, shown };

// Takes these signals where the program has no handler of its own, and lets go of all others. Returns those that
// the program keeps.
safe::SignalSet manage_signals(safe::SignalSet signals, Visibility visibility);

// Puts the agent's handler in front of whatever the program does with SIGTERM, unless it ignores it, or SIGTERM is
// among the signals above.
void watch_termination();

struct TerminationAction {
  void (*handler)(int, siginfo_t*, void*);  // the program's; null for the default action
  bool is_in_force;  // false if a library has replaced the agent's handler unseen, and now only chains to it
};

TerminationAction termination_action();

// Call in the child of a fork.
void manage_in_this_process();

// What the program's calls become.
int program_sigaction(int signal, const struct sigaction* action, struct sigaction* old);
sighandler_t program_signal(int signal, sighandler_t handler);
sighandler_t program_sysv_signal(int signal, sighandler_t handler);

}  // namespace rankstack::agent
