// Whether a fault was a stack's running out, and what had used it up.
#include <fmt/format.h>

#include <algorithm>

#include "opal/analysis/call_path.h"
#include "opal/cause/evidence.h"
#include "util/dwarf/demangle.h"
#include "util/process/byte_size.h"
#include "util/process/proc_files.h"

namespace rankstack::cause {
namespace {

using process::format_size;

std::string describe_limit(const record::Signal& signal, std::span<const mca::RawFrame> frames,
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

// The frame or the recursion that holds at least half of the stack; empty if none does.
std::string describe_user(const Evidence& evidence, std::span<const mca::RawFrame> frames) {
  const auto size_after = [&](size_t index) {
    const bool is_known = frames[index].sp != 0 && frames[index + 1].sp != 0;
    return is_known ? frames[index + 1].sp - frames[index].sp : 0;
  };
  const auto name = [&](size_t index) {
    const std::string function = analysis::outer_function(evidence.record, evidence.stack.frames[index]);
    return function.empty() ? "??" : dwarf::abridge(function);
  };
  size_t largest = 0;
  for (size_t index = 1; index + 1 < frames.size(); ++index) {
    if (size_after(index) > size_after(largest)) largest = index;
  }
  // A fiber's stack may end inside the recursion.
  if (frames.back().cycle != 0) largest = frames.size() - 1;
  const record::Frame& frame = evidence.stack.frames[largest];
  if (frames.back().cycle == 0 && size_after(largest) < (frames.back().sp - frames.front().sp) / 2) return {};
  if (frame.left_out == 0)
    return fmt::format("; the frame of {} takes {}", name(largest), format_size(size_after(largest)));
  // One that is irregular has no cycle, and shows in the functions that come again and again before the gap.
  const bool is_regular = frame.cycle != 0 && frame.cycle <= largest + 1;
  std::vector<std::string> inner(is_regular ? frame.cycle : largest + 1);
  for (size_t step = 0; step < inner.size(); ++step) inner[step] = name(largest - step);
  constexpr size_t most_names = 4;
  std::vector<std::string> names;
  for (const std::string& function : inner) {
    if ((is_regular || std::ranges::count(inner, function) > 2) && std::ranges::count(names, function) == 0)
      names.push_back(function);
  }
  if (names.size() > most_names) *(names.erase(names.begin() + most_names + 1, names.end()) - 1) = "...";
  const std::string what = names.empty() ? "it" : fmt::format("the recursion of {}", fmt::join(names, ", "));
  return fmt::format("; {} is {} frames deep", what, frame.left_out + inner.size());
}

}  // namespace

std::string stack_overflow(const Evidence& evidence) {
  const std::vector<mca::RawFrame>& frames = evidence.target.threads.front().stack.frames;
  const std::string limits = process::read_text("limits", evidence.target.subject().proc_fd);
  const std::string limit =
      describe_limit(evidence.signal, frames, evidence.space, process::labelled_number(limits, "Max stack size"));
  return limit.empty() ? limit : limit + describe_user(evidence, frames);
}

}  // namespace rankstack::cause
