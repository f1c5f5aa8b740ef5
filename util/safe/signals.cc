#include "util/safe/signals.h"

#include <array>
#include <cstring>

namespace rankstack::safe {
namespace {

struct Code {
  int signal;
  int code;
  std::string_view text;
};

constexpr int any_signal = 0;

constexpr std::array codes{
    Code{SIGSEGV, SEGV_MAPERR, "Address not mapped"},
    Code{SIGSEGV, SEGV_ACCERR, "Invalid permissions"},
    Code{SIGSEGV, SEGV_PKUERR, "Protection key check failed"},
    Code{SIGBUS, BUS_ADRALN, "Invalid address alignment"},
    Code{SIGBUS, BUS_ADRERR, "Non-existent physical address"},
    Code{SIGBUS, BUS_OBJERR, "Object-specific hardware error"},
    Code{SIGBUS, BUS_MCEERR_AR, "Hardware memory error"},
    Code{SIGBUS, BUS_MCEERR_AO, "Hardware memory error"},
    Code{SIGFPE, FPE_INTDIV, "Integer divide-by-zero"},
    Code{SIGFPE, FPE_INTOVF, "Integer overflow"},
    Code{SIGFPE, FPE_FLTDIV, "Floating point divide-by-zero"},
    Code{SIGFPE, FPE_FLTOVF, "Floating point overflow"},
    Code{SIGFPE, FPE_FLTUND, "Floating point underflow"},
    Code{SIGFPE, FPE_FLTRES, "Floating point inexact result"},
    Code{SIGFPE, FPE_FLTINV, "Invalid floating point operation"},
    Code{SIGFPE, FPE_FLTSUB, "Subscript out of range"},
    Code{SIGILL, ILL_ILLOPC, "Illegal opcode"},
    Code{SIGILL, ILL_ILLOPN, "Illegal operand"},
    Code{SIGILL, ILL_ILLADR, "Illegal addressing mode"},
    Code{SIGILL, ILL_ILLTRP, "Illegal trap"},
    Code{SIGILL, ILL_PRVOPC, "Privileged opcode"},
    Code{SIGILL, ILL_PRVREG, "Privileged register"},
    Code{SIGILL, ILL_COPROC, "Coprocessor error"},
    Code{SIGILL, ILL_BADSTK, "Internal stack error"},
    Code{SIGTRAP, TRAP_BRKPT, "Process breakpoint"},
    Code{SIGTRAP, TRAP_TRACE, "Process trace trap"},
    Code{any_signal, SI_USER, "User function (kill, sigsend, abort, etc.)"},
    Code{any_signal, SI_TKILL, "User function (raise, abort, tgkill)"},
    Code{any_signal, SI_QUEUE, "Sigqueue() signal"},
    Code{any_signal, SI_TIMER, "Timer expiration"},
    Code{any_signal, SI_MESGQ, "Message queue state changed"},
    Code{any_signal, SI_ASYNCIO, "Asynchronous I/O request completed"},
    Code{any_signal, SI_SIGIO, "Queued SIGIO"},
    Code{any_signal, SI_KERNEL, "Kernel signal"},
};

}  // namespace

bool install_private_handler(int signal, void (*handler)(int, siginfo_t*, void*), unsigned long flags) {
  constexpr unsigned long has_restorer = 0x04000000;
  for (const int model : {SIGSEGV, SIGTERM, setuid_signal}) {
    cpu::KernelSignalAction action{};
    sys(SYS_rt_sigaction, model, nullptr, &action, sizeof action.mask);
    const unsigned long restorer_flag = action.flags & has_restorer;
    if (restorer_flag == 0 && cpu::libc_has_signal_return) continue;
    action = {reinterpret_cast<void*>(handler), flags | SA_SIGINFO | restorer_flag, action.restorer,
              SignalSet::all().bits};
    return sys(SYS_rt_sigaction, signal, &action, nullptr, sizeof action.mask) == 0;
  }
  return false;
}

std::string_view describe_signal(int signal) {
  const char* description = sigdescr_np(signal);
  return description != nullptr ? description : "Real-time signal";
}

std::string_view describe_signal_code(int signal, int code) {
  for (const Code& known : codes) {
    if (known.code == code && (known.signal == signal || known.signal == any_signal)) return known.text;
  }
  return {};
}

}  // namespace rankstack::safe
