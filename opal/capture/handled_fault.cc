#include "opal/capture/handled_fault.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace rankstack::capture {
namespace {

namespace cpu = safe::cpu;

// The kernel saves no number for a handler without SA_SIGINFO, but blocks the signal while its handler runs. 0 if the
// handler has asked for another mask.
int signal_being_handled(safe::SignalSet in_handler, safe::SignalSet before) {
  const uint64_t added = in_handler.without(before).bits;
  return std::has_single_bit(added) ? std::countr_zero(added) + 1 : 0;
}

record::Signal recover_signal(int number, const mcontext_t& context, const process::AddressSpace& space) {
  record::Signal signal{.number = number, .code = safe::unknown_signal_code};
  if (number == SIGSEGV || number == SIGBUS) signal.address = cpu::page_fault_address(context);
  if (number == SIGSEGV && signal.address)
    signal.code = space.region_at(*signal.address) != nullptr ? SEGV_ACCERR : SEGV_MAPERR;
  return signal;
}

std::string describe_handling(const record::Event& event) {
  return fmt::format("the program's own handler caught the signal, and {} {}",
                     event.fate == record::Fate::abort ? "aborted the job with code" : "exited with status",
                     event.status.value_or(0));
}

}  // namespace

void uncover_handled_fault(Target& target) {
  node::Request& request = target.request;
  if (request.event.fate == record::Fate::crash || !target.is_held()) return;
  Thread& thread = target.threads.front();
  const std::vector<mca::RawFrame>& frames = thread.stack.frames;
  const auto trampoline = std::ranges::find_if(
      frames, [](const mca::RawFrame& frame) { return (frame.flags & RANKSTACK_FRAME_SIGNAL_RETURN) != 0; });
  if (frames.end() - trampoline < 2) return;
  const mca::RawFrame interrupted = trampoline[1];

  const uint64_t address = cpu::address_of_signal_context(trampoline->sp);
  mcontext_t context{};
  safe::SignalSet blocked_before;
  if (!target.space.read(address + offsetof(ucontext_t, uc_mcontext), context) ||
      !target.space.read(address + offsetof(ucontext_t, uc_sigmask), blocked_before) ||
      cpu::registers_of(context)[cpu::program_counter] != interrupted.pc) {
    return;
  }
  const int number = signal_being_handled(request.blocked, blocked_before);
  if (!safe::fault_signals.contains(number) && number != SIGABRT) return;

  target.remark = describe_handling(request.event);
  request.event = {.fate = record::Fate::crash,
                   .signal = recover_signal(number, context, target.space),
                   .time_us = request.event.time_us};
  request.context = address;
  thread.state.registers = cpu::registers_of(context);
  thread.stack.drop_innermost(interrupted.depth);
}

}  // namespace rankstack::capture
