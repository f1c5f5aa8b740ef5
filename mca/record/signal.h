// The signal that ended a process. The agent uses this part of the record too.
#pragma once

#include <csignal>
#include <cstdint>
#include <optional>

#include "util/safe/signals.h"

namespace rankstack::record {

struct Signal {
  struct Sender {
    int pid;
    uid_t uid;
  };

  int number = 0;
  int code = 0;
  int error = 0;  // si_errno
  std::optional<uint64_t> address;
  std::optional<Sender> sender;  // if it is another process

  // A jump to an address that is not aligned gives SIGBUS, on processors that care.
  bool is_bad_address() const { return number == SIGSEGV || (number == SIGBUS && code == BUS_ADRALN); }

  // The members of siginfo_t overlap, and si_code says which of them mean something.
  static Signal received_by(int pid, const siginfo_t& info) {
    Signal signal{info.si_signo, info.si_code, info.si_errno, {}, {}};
    if (safe::is_sent(info.si_code) && info.si_pid != pid) signal.sender = {info.si_pid, info.si_uid};
    // With SI_KERNEL, as for an address that the processor cannot even form, the kernel passes none.
    if (safe::fault_signals.contains(info.si_signo) && info.si_code > 0 && info.si_code != SI_KERNEL) {
      signal.address = reinterpret_cast<uint64_t>(info.si_addr);
    }
    return signal;
  }
};

}  // namespace rankstack::record
