// The decoder of util/process/instruction.h for AArch64. An instruction that it does not know may change any register.
#pragma once

#include <algorithm>

#include "util/process/instruction.h"

namespace rankstack::process::decoder {

namespace cpu = safe::cpu;
using Kind = Instruction::Kind;

struct Requirement {
  uint32_t mask;
  uint32_t bits;
  Extension extension;
};

// The first that fits counts.
inline constexpr std::array requirements{
    Requirement{0x9e000000, 0x80000000, {"sme", "SME"}},
    Requirement{0xfffff8ff, 0xd503407f, {"sme", "SME"}},  // smstart, smstop
    Requirement{0x1e000000, 0x04000000, {"sve", "SVE"}},
    Requirement{0x3ffffc00, 0x38bfc000, {"lrcpc", "RCpc loads"}},
    Requirement{0x3f200c00, 0x38200000, {"atomics", "LSE atomics"}},
    Requirement{0x3fa07c00, 0x08a07c00, {"atomics", "LSE atomics"}},  // cas
    Requirement{0xfb200c00, 0x19000400, {"mops", "MOPS"}},
    Requirement{0x9fe0fc00, 0x0e809400, {"asimddp", "dot products"}},
    Requirement{0xdfe0f400, 0x4e80a400, {"i8mm", "I8MM"}},
    Requirement{0xbfe0ec00, 0x2e40ec00, {"bf16", "BF16"}},
};

class Decoder {
 public:
  Decoder(const AddressSpace& space, uint64_t address)
      : found_{.address = address, .size = sizeof code_, .width = sizeof(uint64_t)} {
    is_read_ = address % sizeof code_ == 0 && space.read(address, code_);
  }

  std::optional<Instruction> decode() {
    if (!is_read_) return std::nullopt;
    if (is(0x1c000000, 0x10000000)) {
      decode_with_constant();
    } else if (is(0x1c000000, 0x14000000)) {
      decode_branch_or_system();
    } else if (is(0x0a000000, 0x08000000)) {
      decode_load_or_store();
    } else if (is(0x0e000000, 0x0a000000)) {
      decode_with_registers();
    } else if (is(0x0e000000, 0x0e000000)) {
      // Of the instructions for vectors and real numbers, only conversions and umov or smov write an integer.
      if (is(0x5f20fc00, 0x1e200000) || is(0x5f200000, 0x1e000000) || is(0xbfe0ec00, 0x0e002c00)) change(named(0));
    } else {
      found_.changed.set();
    }
    const auto needed = std::ranges::find_if(requirements, [&](const auto& each) { return is(each.mask, each.bits); });
    if (needed != requirements.end()) found_.needs[0] = needed->extension;
    return found_;
  }

 private:
  bool is(uint32_t mask, uint32_t bits) const { return (code_ & mask) == bits; }
  int field(int first, int count) const { return static_cast<int>(code_ >> first & ((1U << count) - 1)); }
  bool bit(int place) const { return field(place, 1) != 0; }
  // Number 31 is the stack pointer in some places, and zero in the others.
  int named_or_stack(int first) const { return field(first, 5); }
  int named(int first) const { return field(first, 5) != cpu::stack_pointer ? field(first, 5) : no_register; }
  uint64_t relative(int first, int count) const { return found_.address + 4 * cpu::signed_field(code_, first, count); }

  void change(int number) {
    if (number != no_register) found_.changed.set(number);
  }

  void compute(int destination, const MemoryOperand& sum) {
    found_.kind = Kind::take_address;
    found_.destination = destination;
    found_.memory = sum;
  }

  void decode_with_constant() {
    const bool may_set_stack =
        (is(0x1f000000, 0x11000000) && !bit(29)) || (is(0x1f800000, 0x12000000) && field(29, 2) != 3);
    const int destination = may_set_stack ? named_or_stack(0) : named(0);
    change(destination);
    if (is(0x9f000000, 0x90000000)) {  // adrp
      compute(destination, {.displacement = cpu::page_named_by(code_, found_.address)});
    } else if (is(0x9f000000, 0x10000000)) {  // adr
      compute(destination, {.displacement = relative(5, 19) + field(29, 2)});
    } else if (is(0x9f800000, 0x91000000)) {  // add, sub
      const uint64_t amount = static_cast<uint64_t>(field(10, 12)) << (bit(22) ? 12 : 0);
      compute(destination, {.base = named_or_stack(5), .displacement = bit(30) ? -amount : amount});
    } else if (is(0x7f800000, 0x52800000)) {  // movz
      compute(destination, {.displacement = static_cast<uint64_t>(field(5, 16)) << 16 * field(21, 2)});
    }
  }

  void decode_with_registers() {
    const bool is_extended = is(0x1fe00000, 0x0b200000);
    const int destination = is_extended && !bit(29) ? named_or_stack(0) : named(0);
    const int first = is_extended ? named_or_stack(5) : named(5);
    const int second = named(16);
    if (!is(0x1fe00000, 0x1a400000)) change(destination);  // but for ccmp
    if (is(0xffe0ffe0, 0xaa0003e0)) {                      // mov
      if (second == no_register) return compute(destination, {});
      found_.kind = Kind::move;
      found_.destination = destination;
      found_.source = second;
    } else if (is(0xffe0fc00, 0x8b000000) && first != second && (destination == first || destination == second)) {
      // Either may be the pointer.
      found_.kind = Kind::add;
      found_.destination = destination;
      found_.source = destination == first ? second : first;
    } else if ((is(0xffe0e000, 0x8b000000) || is(0xffe00000, 0x8b200000)) && first != no_register) {
      compute(destination, {.base = first, .index = second, .scale = 1 << field(10, 3)});
    }
  }

  void decode_branch_or_system() {
    if (is(0x7c000000, 0x14000000)) {  // b, bl
      found_.kind = bit(31) ? Kind::call : Kind::jump;
      found_.target = relative(0, 26);
    } else if (is(0xff000000, 0x54000000) || is(0x7c000000, 0x34000000)) {  // b.cond, cbz, tbz
      found_.kind = Kind::branch;
      found_.target = relative(5, bit(25) ? 14 : 19);
    } else if (is(0xfe9f0000, 0xd61f0000)) {  // br, blr, ret
      found_.kind = bit(22) ? Kind::function_return : (bit(21) ? Kind::call : Kind::jump);
      if (!bit(22)) found_.source = named(5);
    } else if (is(0xfffff01f, 0xd503201f)) {
      // The hints that sign and authenticate work on these two.
      found_.changed.set(17).set(cpu::return_address_register);
    } else if (is(0xffc00000, 0xd5000000)) {  // barriers, caches and system registers
      if (bit(21)) change(named(0));
    } else {
      found_.changed.set();
    }
    if (found_.kind == Kind::call) found_.changed = ~cpu::kept_by_callee;
  }

  void decode_load_or_store() {
    const bool is_vector = bit(26);
    MemoryOperand memory{.base = named_or_stack(5)};
    if (is(0x3b000000, 0x18000000)) {  // ldr of a literal
      if (!is_vector) note_load(field(30, 2) == 1);
      memory = {.displacement = relative(5, 19)};
    } else if (is(0x3a000000, 0x28000000) && (is_vector || field(30, 2) != 1 || bit(22))) {  // ldp, stp
      const int size = is_vector ? 4 << field(30, 2) : 4 << field(31, 1);
      if (field(23, 2) != 1) memory.displacement = cpu::signed_field(code_, 15, 7) * size;
      if (bit(23)) change(memory.base);
      if (bit(22) && !is_vector) {
        note_load(bit(31));
        change(named(10));
      }
    } else if (is(0x3b000000, 0x39000000) || is(0x3b200000, 0x38000000) || is(0x3b200c00, 0x38200800)) {
      decode_single(memory);
    } else if (is(0xbe000000, 0x0c000000)) {  // ld1 to st4
      if (bit(23)) change(memory.base);
    } else if (is(0x3f000000, 0x08000000) || is(0x3f200c00, 0x38200000)) {  // exclusive, ordered and atomic
      if (!is(0x3fa00000, 0x08800000)) found_.changed.set();
      if (is(0x3fe00000, 0x08c00000)) note_load(field(30, 2) == 3);  // ldar
    } else {
      found_.changed.set();
      return;
    }
    found_.memory = memory;
  }

  // ldr and str, in all their sizes and ways of addressing.
  void decode_single(MemoryOperand& memory) {
    const bool is_vector = bit(26);
    const int size = is_vector && bit(23) ? 16 : 1 << field(30, 2);
    if (bit(24)) {
      memory.displacement = static_cast<uint64_t>(field(10, 12)) * size;
    } else if (bit(21)) {
      memory.index = named(16);
      memory.scale = bit(12) ? size : 1;
    } else {
      if (field(10, 2) != 1) memory.displacement = cpu::signed_field(code_, 12, 9);
      if (bit(10)) change(memory.base);
    }
    const bool is_prefetch = size == 8 && bit(23);
    if (!is_vector && field(22, 2) != 0 && !is_prefetch) note_load(size == 8);
  }

  void note_load(bool is_whole_word) {
    change(named(0));
    if (!is_whole_word) return;
    found_.kind = Kind::move;
    found_.destination = named(0);
  }

  uint32_t code_ = 0;
  bool is_read_ = false;
  Instruction found_;
};

}  // namespace rankstack::process::decoder
