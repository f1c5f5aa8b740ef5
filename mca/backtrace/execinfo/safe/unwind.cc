// Unwinds with libgcc's unwinder, which is the one behind backtrace(3). It is called directly, and linked in
// privately: backtrace(3) loads libgcc_s, which deadlocks on a corrupt heap if done in the handler, and can
// displace the newer libgcc_s that a program needs if done at start-up.
#include <unwind.h>

#include "mca/backtrace/backtrace.h"
#include "mca/backtrace/execinfo/manifest.h"
#include "util/safe/cpu.h"

namespace rankstack::mca::backtrace_execinfo {
namespace {

struct Walk {
  uint64_t first_sp;
  StackTrace& trace;
  bool has_started = false;
};

_Unwind_Reason_Code add_frame(_Unwind_Context* frame, void* argument) {
  auto& walk = *static_cast<Walk*>(argument);
  int is_exact = 0;
  const uint64_t pc = _Unwind_GetIPInfo(frame, &is_exact);
  const uint64_t frame_address = _Unwind_GetCFA(frame);
  const uint64_t sp = is_exact != 0 ? safe::cpu::interrupted_stack_pointer(frame_address) : frame_address;
  // libgcc starts here, inside rankstack.
  walk.has_started |= sp == walk.first_sp;
  if (!walk.has_started) return _URC_NO_REASON;
  const bool wants_more = pc != 0 && walk.trace.add(pc, sp, is_exact != 0 ? RANKSTACK_FRAME_EXACT : 0);
  return wants_more ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void unwind(ucontext_t& context, StackTrace& trace) {
  Walk walk{safe::cpu::registers_of(context.uc_mcontext)[safe::cpu::stack_pointer], trace};
  _Unwind_Backtrace(add_frame, &walk);
}

constexpr InProcessUnwinder operations{unwind};

}  // namespace

extern const rankstack_component agent_half{RANKSTACK_COMPONENT_VERSION, &manifest, nullptr, &operations};

}  // namespace rankstack::mca::backtrace_execinfo
