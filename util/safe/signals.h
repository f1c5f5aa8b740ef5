// Facts about signals, and a thread's signal mask.
#pragma once

#include <csignal>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "util/safe/syscall.h"

namespace rankstack::safe {

// A set of signals in the kernel's own form.
struct SignalSet {
  uint64_t bits = 0;

  static constexpr int highest = 64;
  static constexpr SignalSet all() { return {~uint64_t{0}}; }
  static constexpr SignalSet of(std::initializer_list<int> signals) {
    SignalSet set;
    for (const int signal : signals) set.add(signal);
    return set;
  }

  constexpr void add(int signal) { bits |= uint64_t{1} << (signal - 1); }
  constexpr bool contains(int signal) const {
    return signal >= 1 && signal <= highest && (bits >> (signal - 1) & 1) != 0;
  }
  constexpr SignalSet without(SignalSet other) const { return {bits & ~other.bits}; }
};

// Those that an instruction can raise.
inline constexpr SignalSet fault_signals = SignalSet::of({SIGILL, SIGTRAP, SIGBUS, SIGFPE, SIGSEGV});
// Those that do not end a process by default.
inline constexpr SignalSet harmless_signals =
    SignalSet::of({SIGCHLD, SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH});

// glibc's private signals, which it lets no thread block. A dying process has no other use for them.
inline constexpr int cancel_signal = 32;
inline constexpr int setuid_signal = 33;

// Sets the calling thread's mask, libc's private signals included, and returns the one before.
inline SignalSet set_signal_mask(SignalSet blocked) {
  SignalSet before;
  sys(SYS_rt_sigprocmask, SIG_SETMASK, &blocked.bits, &before.bits, sizeof blocked.bits);
  return before;
}

// For the private signals, which libc's sigaction refuses. All signals are blocked in the handler. Fails unless libc
// has set the action of some signal, from which the way back from a handler is learnt.
bool install_private_handler(int signal, void (*handler)(int, siginfo_t*, void*), unsigned long flags);

// For a signal whose siginfo was lost. The kernel has no such code, and takes it as one that a program chose.
inline constexpr int unknown_signal_code = -128;

// Whether si_code says that a process sent the signal, so that si_pid is set and si_addr is not.
inline bool is_sent(int code) { return code == SI_USER || code == SI_TKILL || code == SI_QUEUE; }

std::string_view describe_signal(int signal);
// In Open MPI's words, where it has any.
std::string_view describe_signal_code(int signal, int code);

}  // namespace rankstack::safe
