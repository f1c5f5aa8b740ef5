// What is certain of a frame's registers. An unwinder needs only those that lead to the caller; a value may be in any.
#pragma once

#include <optional>

#include "util/dwarf/expression.h"
#include "util/process/address_space.h"

namespace rankstack::values {

struct FrameState {
  safe::cpu::Registers registers{};
  safe::cpu::RegisterSet known;
  std::optional<safe::cpu::VectorRegisters> vectors;
  std::array<std::optional<uint64_t>, safe::cpu::vectors_kept_by_callee.size()> kept_vectors;
  bool is_exact = false;                  // it was interrupted, and is not in a call
  std::optional<uint64_t> frame_address;  // the CFA
  bool has_frame_pointer = false;

  // A frame of which nothing else is known.
  static FrameState at(uint64_t pc, uint64_t sp, bool is_exact);

  uint64_t pc() const { return registers[safe::cpu::program_counter]; }
  uint64_t lookup_address() const { return is_exact ? pc() : pc() - 1; }
};

// Fills in what the unwind table says of `frame`, and returns its caller if that can be found.
std::optional<FrameState> step_out(FrameState& frame, const process::AddressSpace& space, int pid,
                                   safe::ReadMemory read);

// The return addresses in the copy of a stack, which starts at the stack pointer of `registers`. Those are from
// cpu::registers_at_call.
std::vector<uint64_t> unwind_copy(const safe::cpu::Registers& registers, std::span<const std::byte> copy,
                                  const process::AddressSpace& space, int pid, size_t most_frames);

}  // namespace rankstack::values
