// Decodes as much of a machine instruction as it takes to explain a fault. Each processor has one decoder; what a
// signal handler needs of it is in util/safe/cpu.h.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "util/process/address_space.h"
#include "util/safe/cpu.h"

namespace rankstack::process {

inline constexpr int no_register = -1;

// Registers are numbered as in DWARF.
struct MemoryOperand {
  int base = no_register;
  int index = no_register;
  int scale = 1;
  uint64_t displacement = 0;  // one that counts from the instruction has its address added

  uint64_t address(const safe::cpu::Registers& registers) const {
    return (base != no_register ? registers[base] : 0) + (index != no_register ? registers[index] * scale : 0) +
           displacement;
  }
};

// An extension of the instruction set.
struct Extension {
  std::string_view flag;  // as in /proc/cpuinfo
  std::string_view name;
};

struct Instruction {
  enum class Kind : uint8_t {
    other,
    move,          // of a whole word, from the operand to `destination`
    add,           // likewise; without an operand, of `constant`
    take_address,  // of the operand
    divide,        // by the operand, which has `width` bytes
    call,          // these three go to `target`, or to where the operand says
    jump,
    branch,
    function_return,
  };

  uint64_t address = 0;
  uint8_t size = 0;
  Kind kind = Kind::other;
  uint8_t width = 0;
  int destination = no_register;
  // The operand is one of these two.
  int source = no_register;
  std::optional<MemoryOperand> memory;
  uint64_t constant = 0;
  std::optional<uint64_t> target;
  safe::cpu::RegisterSet changed;    // all that it may write
  std::array<Extension, 2> needs{};  // of those that some processors lack

  uint64_t end() const { return address + size; }
  std::optional<uint64_t> read_operand(const AddressSpace& space, const safe::cpu::Registers& registers) const;
};

std::optional<Instruction> decode_instruction(const AddressSpace& space, uint64_t address);

}  // namespace rankstack::process
