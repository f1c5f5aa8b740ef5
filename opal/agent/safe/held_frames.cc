#include "opal/agent/safe/held_frames.h"

#include "mca/backtrace/backtrace.h"
#include "opal/agent/safe/config.h"
#include "opal/agent/safe/guard.h"
#include "util/safe/loaded_image.h"
#include "util/safe/text.h"

namespace rankstack::agent {
namespace {

namespace cpu = safe::cpu;

void add_faulting_frame(const cpu::Registers& registers, mca::StackTrace& trace) {
  trace.add(registers[cpu::program_counter], registers[cpu::stack_pointer], RANKSTACK_FRAME_EXACT);
}

// After a call through a bad pointer there is no code to unwind from, so the unwinder is shown the call itself.
void step_back_into_call(cpu::Registers registers, ucontext_t& context) {
  cpu::return_from_entry(
      registers, [](uint64_t address, uint64_t& word) { return safe::read_own_memory(address, &word, sizeof word); });
  --registers[cpu::program_counter];
  cpu::set_position(context.uc_mcontext, registers);
}

}  // namespace

void hold_frames(ucontext_t& context, node::Request& request, safe::Deadline deadline) {
  const cpu::Registers& registers = request.thread.registers;
  const record::Signal& signal = request.event.signal;
  const bool is_bad_call = signal.is_bad_address() && signal.address == registers[cpu::program_counter];
  mca::StackTrace& trace = request.held_frames;

  for (const rankstack_component* component : config.unwinders) {
    if (component == nullptr || trace.depth() > 1) break;
    trace = {};
    safe::Text(request.held_by) << component->manifest->name;
    request.held_broke_off = !run_guarded(
        [&] {
          if (is_bad_call) {
            add_faulting_frame(registers, trace);
            step_back_into_call(registers, context);
          }
          static_cast<const mca::InProcessUnwinder*>(component->operations)->unwind(context, trace);
        },
        deadline.share(50));
    cpu::set_position(context.uc_mcontext, registers);
  }
  if (trace.depth() == 0) add_faulting_frame(registers, trace);
  trace.finish();
}

}  // namespace rankstack::agent
