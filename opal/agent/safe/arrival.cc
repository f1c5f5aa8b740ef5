#include "opal/agent/safe/arrival.h"

#include <cstring>

#include "util/safe/cpu.h"
#include "util/safe/syscall.h"

namespace rankstack::agent {
namespace {

namespace cpu = safe::cpu;

// All signals are blocked already, so blocking more changes nothing, and tells whether the kernel can read there.
bool is_readable(const void* word) {
  return safe::sys(SYS_rt_sigprocmask, SIG_BLOCK, word, nullptr, sizeof(uint64_t)) == 0;
}

bool is_signal_frame(const cpu::SignalFrame* frame) {
  const auto& code = cpu::signal_return_code;
  return is_readable(frame) && frame->return_address != nullptr && is_readable(frame->return_address) &&
         is_readable(frame->return_address + 1) && std::memcmp(frame->return_address, code.data(), code.size()) == 0;
}

}  // namespace

Arrival examine_arrival(int signal, void* passed_context, void* frame) {
  cpu::SignalFrame* found = cpu::signal_frame_above(frame);
  const bool returns_to_kernel = is_signal_frame(found);
  if (!returns_to_kernel) {
    found = cpu::signal_frame_of(passed_context);
    if (reinterpret_cast<uint64_t>(passed_context) < 4096 || !is_signal_frame(found)) return {nullptr, nullptr, false};
  }
  cpu::KernelSignalAction action{};
  safe::sys(SYS_rt_sigaction, signal, nullptr, &action, sizeof action.mask);
  const bool is_filled = (action.flags & SA_SIGINFO) != 0 && found->info.si_signo == signal;
  return {reinterpret_cast<ucontext_t*>(found->context.data()), is_filled ? &found->info : nullptr, returns_to_kernel};
}

}  // namespace rankstack::agent
