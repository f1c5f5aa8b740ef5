#include "opal/agent/safe/private_signal.h"

#include <atomic>

#include "opal/agent/safe/answers.h"
#include "opal/agent/safe/sampler.h"

namespace rankstack::agent {
namespace {

namespace cpu = safe::cpu;
using safe::sys;
using Handler = void (*)(int, siginfo_t*, void*);

std::atomic<Handler> libcs_handler;
std::atomic<int> given_up_by;

void handle_private_signal(int signal, siginfo_t* info, void* context) {
  mcontext_t& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
  const cpu::Registers registers = cpu::registers_of(machine);
  const auto value = reinterpret_cast<uint64_t>(info->si_value.sival_ptr);
  if (info->si_code == SI_QUEUE && value >> 32 == node::summons_mark >> 32) {
    answer_summons(static_cast<int>(value), registers);
  } else if (!answer_sample_timer(*info, registers)) {
    if (const Handler handler = libcs_handler) handler(signal, info, context);
    return;
  }
  // A signal that is sent, or before Linux 5.9 that of a timer, can find the thread just as it goes to sleep.
  cpu::restart_interrupted_call(machine);
}

}  // namespace

bool take_private_signal() {
  if (given_up_by == safe::process_id()) return false;
  cpu::KernelSignalAction action{};
  sys(SYS_rt_sigaction, private_signal, nullptr, &action, sizeof action.mask);
  if (action.handler == handle_private_signal) return true;
  if (action.handler != SIG_DFL && action.handler != SIG_IGN) libcs_handler = reinterpret_cast<Handler>(action.handler);
  return safe::install_private_handler(private_signal, handle_private_signal, SA_ONSTACK | SA_RESTART);
}

void give_up_private_signal() { given_up_by = safe::process_id(); }

}  // namespace rankstack::agent
