#include "opal/agent/safe/arrival.h"

#include <cstring>

#include "util/safe/syscall.h"

namespace rankstack::agent {
namespace {

namespace cpu = safe::cpu;

// All signals are blocked already, so blocking more changes nothing, and tells whether the kernel can read there.
bool is_readable(const void* word) {
  return safe::sys(SYS_rt_sigprocmask, SIG_BLOCK, word, nullptr, sizeof(uint64_t)) == 0;
}

bool is_signal_return(const uint8_t* place) {
  const auto& code = cpu::signal_return_code;
  return place != nullptr && is_readable(place) && is_readable(place + code.size() - sizeof(uint64_t)) &&
         std::memcmp(place, code.data(), code.size()) == 0;
}

}  // namespace

Arrival examine_arrival(int signal, void* passed_context, const cpu::Registers& at_call) {
  cpu::SignalFrame* found = cpu::signal_frame_at(at_call);
  const bool returns_to_kernel = is_signal_return(reinterpret_cast<const uint8_t*>(at_call[cpu::program_counter] + 1));
  if (!returns_to_kernel) {
    const auto context = reinterpret_cast<uint64_t>(passed_context);
    found = reinterpret_cast<cpu::SignalFrame*>(context - offsetof(cpu::SignalFrame, context));
    if (context < 4096 || !cpu::is_signal_frame(found, is_readable, is_signal_return)) return {nullptr, nullptr, false};
  }
  cpu::KernelSignalAction action{};
  safe::sys(SYS_rt_sigaction, signal, nullptr, &action, sizeof action.mask);
  const bool is_filled = (action.flags & SA_SIGINFO) != 0 && found->info.si_signo == signal;
  return {reinterpret_cast<ucontext_t*>(&found->context), is_filled ? &found->info : nullptr, returns_to_kernel};
}

}  // namespace rankstack::agent
