#include "opal/analysis/stack_overflow.h"

#include <fmt/format.h>

#include <algorithm>

#include "util/process/byte_size.h"
#include "util/safe/cpu.h"

namespace rankstack::analysis {

std::string describe_stack_overflow(const record::Signal& signal, std::span<const mca::RawFrame> frames,
                                    const process::AddressSpace& space, std::optional<uint64_t> stack_limit) {
  if (signal.number != SIGSEGV || !signal.address || frames.size() < 2) return {};
  const uint64_t address = *signal.address;
  const uint64_t lowest = frames.front().sp - safe::cpu::reach_below_stack_pointer;

  // The stack pointer has run off the stack that the callers are on, and the fault lies between the two.
  const process::Region* stack = space.region_at(frames.back().sp);
  if (stack == nullptr || !stack->writable || address < lowest || address >= stack->start) return {};
  // A signal handler or a fiber may run on a stack of its own, further down. Its frames are then whole.
  const process::Region* innermost = space.region_at(lowest);
  if (innermost != nullptr && innermost->writable && innermost->contains(frames[1].sp)) return {};

  using process::format_size;
  // A fiber's stack may end inside the recursion, and then does not show how large it is.
  if (stack->path != "[stack]" && frames.back().cycle != 0) {
    return "stack overflow: the thread or fiber used up its stack";
  }
  if (stack->path != "[stack]") {
    return fmt::format("stack overflow: the thread needed more than its stack of {}",
                       format_size(frames.back().sp - stack->start));
  }
  if (stack_limit && stack->end - address > *stack_limit) {
    return fmt::format("stack overflow: the main thread needed more than its limit of {} (ulimit -s)",
                       format_size(*stack_limit));
  }
  return fmt::format("stack overflow: the main thread's stack could not grow past {}",
                     format_size(stack->end - stack->start));
}

}  // namespace rankstack::analysis
