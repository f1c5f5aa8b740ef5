#include "opal/capture/frame_states.h"

#include <algorithm>
#include <bit>

#include "util/process/isolated.h"
#include "util/process/unwind_tables.h"

namespace rankstack::capture {
namespace {

namespace cpu = safe::cpu;
using values::FrameState;

FrameState innermost_state(const Target& target) {
  const cpu::Registers& registers = target.threads.front().state.registers;
  FrameState state{.registers = registers, .known = cpu::kept_by_callee, .is_exact = true};
  state.known.set(cpu::program_counter);
  const std::optional<mcontext_t> context = target.signal_context();
  if (!context) return state;
  // Where the signal's own context could not be found, the agent has only made up a position.
  const uint64_t vectors =
      cpu::address_of_vector_registers(*context, target.request.context + offsetof(ucontext_t, uc_mcontext));
  state.known = vectors != 0 ? ~cpu::RegisterSet() : FrameState::at(1, 1, true).known.set(cpu::frame_pointer);
  cpu::VectorRegisters values{};
  if (!target.space.read(vectors, values)) return state;
  state.vectors = values;
  std::ranges::transform(cpu::vectors_kept_by_callee, state.kept_vectors.begin(), [&](int number) {
    return std::bit_cast<std::array<uint64_t, 2>>(values[number - cpu::first_vector_register])[0];
  });
  return state;
}

// Its caller's stack pointer is its own frame's address, which gives the frame pointer where that is used.
FrameState state_after_gap(const Target& target, const mca::RawFrame& frame) {
  FrameState state = FrameState::at(frame.pc, frame.sp, false);
  const mca::RawFrame* caller = &frame + 1;
  const bool has_caller =
      &frame != &target.threads.front().stack.frames.back() && caller->depth == frame.depth + 1 && caller->sp != 0;
  const dwarf::UnwindRule* rule = process::unwind_rule_at(target.space, target.request.pid, frame.lookup_address());
  if (!has_caller || rule == nullptr || !rule->needs(cpu::frame_pointer) || rule->frame_address.size() != 1)
    return state;
  const auto read_nothing = [](uint64_t /*address*/, void* /*into*/, size_t /*size*/) { return false; };
  if (const auto distance = dwarf::evaluate(rule->frame_address, {state.registers, read_nothing})) {
    state.registers[cpu::frame_pointer] = caller->sp - *distance;
    state.known.set(cpu::frame_pointer);
  }
  return state;
}

std::vector<mca::RawFrame> unwind_throw_site(const Target& target) {
  node::ThrowSite site{};
  if (!target.space.read(target.request.exception.throw_site, site)) return {};
  const auto copy = std::as_bytes(std::span(site.stack).first(std::min(site.word_count, site.stack.size())));
  constexpr size_t most_frames = 16;
  std::vector<mca::RawFrame> frames;
  for (const uint64_t address :
       values::unwind_copy(site.registers, copy, target.space, target.request.pid, most_frames)) {
    frames.push_back({.pc = address, .depth = static_cast<uint32_t>(frames.size())});
  }
  return frames;
}

}  // namespace

std::vector<FrameState> find_frame_states(const Target& target) {
  const auto read = [&](uint64_t address, void* into, size_t size) { return target.space.read(address, into, size); };
  const auto step = [&](FrameState& state) { return step_out(state, target.space, target.request.pid, read); };
  std::vector<FrameState> states;
  std::optional<FrameState> next = innermost_state(target);
  for (const mca::RawFrame& frame : target.threads.front().stack.frames) {
    // The agent's own frames, and those of a recursion, are not listed. A long one is not worth going through.
    constexpr int most_unlisted = 4096;
    const auto is_that = [&](const FrameState& state) {
      return state.pc() == frame.pc && (frame.sp == 0 || state.registers[cpu::stack_pointer] == frame.sp);
    };
    for (int count = 0; next && !is_that(*next); ++count) next = count < most_unlisted ? step(*next) : std::nullopt;
    FrameState& state = states.emplace_back(next ? *next : state_after_gap(target, frame));
    state.is_exact = (frame.flags & RANKSTACK_FRAME_EXACT) != 0;
    next = step(state);
  }
  return states;
}

void find_throw_stack(Target& target, safe::Deadline deadline) {
  if (target.request.exception.throw_site == 0) return;
  const std::string bytes =
      process::run_isolated(
          [&] {
            const std::vector<mca::RawFrame> frames = unwind_throw_site(target);
            return std::string(reinterpret_cast<const char*>(frames.data()), std::span(frames).size_bytes());
          },
          deadline)
          .output;
  RawStack& stack = target.thrown_from;
  stack.depth = bytes.size() / sizeof(mca::RawFrame);
  stack.frames.resize(stack.depth);
  bytes.copy(reinterpret_cast<char*>(stack.frames.data()), bytes.size());
  stack.stopped = "only the innermost frames of a throw are kept";
}

}  // namespace rankstack::capture
