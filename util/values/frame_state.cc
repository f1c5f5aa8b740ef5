#include "util/values/frame_state.h"

#include "util/process/unwind_tables.h"

namespace rankstack::values {

namespace cpu = safe::cpu;

FrameState FrameState::at(uint64_t pc, uint64_t sp, bool is_exact) {
  FrameState frame{.is_exact = is_exact};
  frame.registers[cpu::program_counter] = pc;
  frame.registers[cpu::stack_pointer] = sp;
  frame.known.set(cpu::program_counter).set(cpu::stack_pointer, sp != 0);
  return frame;
}

std::optional<FrameState> step_out(FrameState& frame, const process::AddressSpace& space, int pid,
                                   safe::ReadMemory read) {
  FrameState caller{frame.registers, frame.known & cpu::kept_by_callee};
  caller.known.set(cpu::program_counter);
  if (frame.is_exact && !space.is_code(frame.pc())) {
    // A call through a bad pointer has changed nothing else.
    caller.kept_vectors = frame.kept_vectors;
    const auto read_word = [&](uint64_t address, uint64_t& word) { return read(address, &word, sizeof word); };
    return cpu::return_from_entry(caller.registers, read_word) ? std::optional(caller) : std::nullopt;
  }

  const dwarf::UnwindRule* rule = process::unwind_rule_at(space, pid, frame.lookup_address());
  if (rule == nullptr) return std::nullopt;
  frame.has_frame_pointer = rule->needs(cpu::frame_pointer);
  frame.frame_address = dwarf::evaluate(rule->frame_address, {frame.registers, read, {}, frame.known});
  if (!frame.frame_address || rule->has_no_caller()) return std::nullopt;

  caller.is_exact = rule->is_signal_return;
  caller.registers[cpu::stack_pointer] = *frame.frame_address;
  for (size_t number = 0; number < rule->saved.size(); ++number) {
    if (rule->saved[number].empty()) continue;
    const auto value =
        dwarf::read_location(rule->saved[number], {frame.registers, read, frame.frame_address, frame.known});
    caller.registers[number] = value.value_or(0);
    caller.known[number] = value.has_value();
  }
  for (size_t index = 0; const auto& place : rule->saved_vectors) {
    caller.kept_vectors.at(index) =
        place.empty() ? frame.kept_vectors.at(index)
                      : dwarf::read_location(place, {frame.registers, read, frame.frame_address, frame.known});
    ++index;
  }
  if (!caller.is_exact) caller.registers[cpu::program_counter] = cpu::without_signature(caller.pc());
  return caller.known[cpu::program_counter] ? std::optional(caller) : std::nullopt;
}

std::vector<uint64_t> unwind_copy(const safe::cpu::Registers& registers, std::span<const std::byte> copy,
                                  const process::AddressSpace& space, int pid, size_t most_frames) {
  namespace cpu = safe::cpu;
  const uint64_t sp = registers[cpu::stack_pointer];
  const auto read = [&](uint64_t address, void* into, size_t size) {
    const bool is_copied = address - sp < copy.size() && size <= copy.size() - (address - sp);
    if (is_copied) std::ranges::copy(copy.subspan(address - sp, size), static_cast<std::byte*>(into));
    return is_copied;
  };
  std::vector<uint64_t> addresses;
  std::optional<FrameState> state = FrameState::at(registers[cpu::program_counter] + 1, sp, false);
  state->registers[cpu::frame_pointer] = registers[cpu::frame_pointer];
  state->known.set(cpu::frame_pointer);
  while (state && !state->is_exact && addresses.size() < most_frames && space.is_code(state->pc())) {
    addresses.push_back(state->pc());
    state = step_out(*state, space, pid, read);
  }
  return addresses;
}

}  // namespace rankstack::values
