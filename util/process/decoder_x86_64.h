// The decoder of util/process/instruction.h for x86-64.
#pragma once

#include <cstring>
#include <utility>

#include "util/dwarf/operand.h"
#include "util/process/instruction.h"

namespace rankstack::process::decoder {

namespace cpu = safe::cpu;
using Kind = Instruction::Kind;

inline constexpr size_t longest_instruction = 15;
inline constexpr std::array dwarf_number{0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
inline constexpr int rax = 0;
inline constexpr int rdx = 1;

enum class Encoding : uint8_t { legacy, vex, xop, evex };

// Opcodes as the processor's manual lists them, such as "63 80-8f".
class Opcodes {
 public:
  consteval explicit Opcodes(std::string_view list) {
    const auto digit = [&](size_t place) { return list[place] - (list[place] < 'a' ? '0' : 'a' - 10); };
    for (size_t place = 0; place < list.size(); place += 3) {
      const int first = digit(place) * 16 + digit(place + 1);
      if (place + 2 < list.size() && list[place + 2] == '-') place += 3;
      for (int code = first; code <= digit(place) * 16 + digit(place + 1); ++code) members_[code] = true;
    }
  }

  bool has(uint8_t opcode) const { return members_[opcode]; }

 private:
  std::array<bool, 256> members_{};
};

struct Requirement {
  Encoding encoding;
  int map;
  Opcodes opcodes;
  Extension extension;
};

inline constexpr std::array requirements{
    Requirement{Encoding::legacy, 1, Opcodes("0e-0f"), {"3dnow", "3DNow!"}},
    Requirement{Encoding::legacy, 2, Opcodes("c8-cd"), {"sha_ni", "SHA"}},
    Requirement{Encoding::legacy, 2, Opcodes("cf"), {"gfni", "GFNI"}},
    Requirement{Encoding::legacy, 3, Opcodes("ce-cf"), {"gfni", "GFNI"}},
    Requirement{Encoding::vex, 1, Opcodes("41-4b 90-93 98-99"), {"avx512f", "AVX-512"}},
    Requirement{Encoding::vex, 2, Opcodes("16 36 45-47 58-5a 78-79 8c 8e 90-93"), {"avx2", "AVX2"}},
    Requirement{Encoding::vex, 2, Opcodes("49 4b 5c 5e"), {"amx_tile", "AMX"}},
    Requirement{Encoding::vex, 2, Opcodes("50-53"), {"avx_vnni", "AVX-VNNI"}},
    Requirement{Encoding::vex, 2, Opcodes("96-9f a6-af b6-bf"), {"fma", "FMA"}},
    Requirement{Encoding::vex, 2, Opcodes("f2-f7"), {"bmi2", "BMI"}},
    Requirement{Encoding::vex, 3, Opcodes("00-02 38-39 46"), {"avx2", "AVX2"}},
    Requirement{Encoding::vex, 3, Opcodes("5c-5f 68-6f 78-7f"), {"fma4", "FMA4"}},
    Requirement{Encoding::evex, 2, Opcodes("50-51 53"), {"avx512_vnni", "AVX-512 VNNI"}},
    Requirement{Encoding::evex, 2, Opcodes("68"), {"avx512_vp2intersect", "AVX-512 VP2INTERSECT"}},
    Requirement{Encoding::evex, 2, Opcodes("c8 ca-cd"), {"avx512er", "AVX-512 ER"}},
    Requirement{Encoding::evex, 5, Opcodes("00-ff"), {"avx512_fp16", "AVX-512 FP16"}},
    Requirement{Encoding::evex, 6, Opcodes("00-ff"), {"avx512_fp16", "AVX-512 FP16"}},
};

// By encoding.
inline constexpr std::array<Extension, 4> basic_needs{{{}, {"avx", "AVX"}, {"xop", "XOP"}, {"avx512f", "AVX-512"}}};

class Decoder {
 public:
  Decoder(const AddressSpace& space, uint64_t address) : found_{.address = address} {
    // The code may end before the longest instruction would.
    while (available_ != 0 && !space.read(address, code_.data(), available_)) --available_;
  }

  std::optional<Instruction> decode() {
    read_opcode();
    if (has_modrm()) read_modrm();
    found_.constant = take_signed(constant_size());
    found_.size = place_;
    if (place_ > available_) return std::nullopt;
    if (found_.memory && is_relative_) found_.memory->displacement += found_.end();
    found_.width = is_wide() ? 8 : (is_short_ ? 2 : 4);
    if (map_ == 0) classify_plain();
    if (map_ != 0) classify_escaped();
    // Its address is then not what the registers say.
    if (has_other_addressing_) found_.memory.reset();
    if (has_other_addressing_ && found_.kind < Kind::call) found_.kind = Kind::other;
    found_.needs[0] = basic_needs[static_cast<size_t>(encoding_)];
    for (const Requirement& each : requirements) {
      if (each.encoding == encoding_ && each.map == map_ && each.opcodes.has(opcode_)) found_.needs[1] = each.extension;
    }
    return found_;
  }

 private:
  uint8_t take() { return code_[place_++]; }
  bool is_wide() const { return (rex_ & 8) != 0; }
  int numbered(int low_bits, int rex_bit) const {
    return dwarf_number[(low_bits & 7) | ((rex_ & rex_bit) != 0 ? 8 : 0)];
  }

  uint64_t take_signed(size_t size) {
    uint64_t value = 0;
    std::memcpy(&value, &code_[place_], size);
    place_ += size;
    return dwarf::extend_sign(value, size);
  }

  void read_opcode() {
    static constexpr Opcodes prefixes("26 2e 36 3e 64-67 f0 f2-f3");
    for (opcode_ = take(); prefixes.has(opcode_) && place_ < longest_instruction; opcode_ = take()) {
      is_short_ |= opcode_ == 0x66;
      has_other_addressing_ |= opcode_ == 0x64 || opcode_ == 0x65 || opcode_ == 0x67;
    }
    if (opcode_ >> 4 == 4) rex_ = std::exchange(opcode_, take());
    if (opcode_ == 0x0f) {
      opcode_ = take();
      map_ = opcode_ == 0x38 ? 2 : (opcode_ == 0x3a ? 3 : 1);
      if (map_ != 1) opcode_ = take();
    } else if (opcode_ == 0xc5) {
      encoding_ = Encoding::vex;
      rex_ = ~take() >> 5 & 4;
      map_ = 1;
      opcode_ = take();
    } else if (opcode_ == 0xc4 || opcode_ == 0x62 || (opcode_ == 0x8f && (code_[place_] & 0x1f) >= 8)) {
      encoding_ = opcode_ == 0xc4 ? Encoding::vex : (opcode_ == 0x62 ? Encoding::evex : Encoding::xop);
      const uint8_t first = take();
      rex_ = (~first >> 5 & 7) | (take() >> 4 & 8);
      map_ = first & (encoding_ == Encoding::evex ? 7 : 0x1f);
      if (encoding_ == Encoding::evex) take();
      opcode_ = take();
    }
  }

  bool has_modrm() const {
    static constexpr Opcodes plain_with("63 69 6b 80-8f c0-c1 c6-c7 d0-d3 d8-df f6-f7 fe-ff");
    static constexpr Opcodes escaped_without("05-09 0b 0e 30-37 77 80-8f a0-a2 a8-aa c8-cf");
    if (map_ == 0) return opcode_ < 0x40 ? (opcode_ & 7) < 4 : plain_with.has(opcode_);
    return map_ != 1 || !escaped_without.has(opcode_);
  }

  void read_modrm() {
    const uint8_t modrm = take();
    const int mode = modrm >> 6;
    group_ = modrm >> 3 & 7;
    found_.destination = numbered(group_, 4);
    if (mode == 3) {
      found_.source = numbered(modrm, 1);
      return;
    }
    MemoryOperand& memory = found_.memory.emplace();
    const bool has_sib = (modrm & 7) == 4;
    const uint8_t base = has_sib ? take() : modrm;
    if (has_sib && numbered(base >> 3, 2) != cpu::stack_pointer) {
      memory.index = numbered(base >> 3, 2);
      memory.scale = 1 << (base >> 6);
    }
    const bool has_no_base = mode == 0 && (base & 7) == 5;
    is_relative_ = has_no_base && !has_sib;
    if (!has_no_base) memory.base = numbered(base, 1);
    memory.displacement = take_signed(mode == 2 || has_no_base ? 4 : mode);
  }

  size_t constant_size() const {
    static constexpr Opcodes of_byte("04 0c 14 1c 24 2c 34 3c 6a-6b 70-80 83 a8 b0-b7 c0-c1 c6 cd e0-e7 eb");
    static constexpr Opcodes of_operand_size("05 0d 15 1d 25 2d 35 3d 68-69 81 a9 b8-bf c7");
    static constexpr Opcodes escaped_of_byte("0f 70-73 a4 ac ba c2 c4-c6");
    if (map_ == 1) return opcode_ >> 4 == 8 ? 4 : static_cast<size_t>(escaped_of_byte.has(opcode_));
    if (map_ != 0) return map_ == 10 ? 4 : static_cast<size_t>(map_ == 3 || map_ == 8);
    if (of_byte.has(opcode_) || (opcode_ == 0xf6 && group_ < 2)) return 1;
    if ((opcode_ & 0xfc) == 0xa0 || ((opcode_ & 0xf8) == 0xb8 && is_wide())) return 8;
    if (of_operand_size.has(opcode_) || (opcode_ == 0xf7 && group_ < 2)) return is_short_ && !is_wide() ? 2 : 4;
    if (opcode_ == 0xe8 || opcode_ == 0xe9) return 4;
    return opcode_ == 0xc8 ? 3 : (opcode_ == 0xc2 || opcode_ == 0xca ? 2 : 0);
  }

  void change(int number) {
    if (number != no_register) found_.changed.set(number);
  }

  void note_plain_changes() {
    static constexpr Opcodes of_none("38-3d 70-7f 84-85 90 a8-a9 c3 d8-de e9 eb");
    static constexpr Opcodes of_register("02-03 0a-0b 12-13 1a-1b 22-23 2a-2b 32-33 63 69 6b 8a-8b 8d");
    static constexpr Opcodes of_operand("00-01 08-09 10-11 18-19 20-21 28-29 30-31 80-83 88-89 c0-c1 c6-c7 d0-d3 fe");
    static constexpr Opcodes of_accumulators("04-05 0c-0d 14-15 1c-1d 24-25 2c-2d 34-35 98");
    static constexpr Opcodes of_bytes("00 02 08 0a 10 12 18 1a 20 22 28 2a 30 32 80 88 8a c0 c6 d0 d2 f6 fe");
    const bool is_comparison = (opcode_ & 0xfc) == 0x80 && group_ == 7;
    if (of_register.has(opcode_)) {
      change(found_.destination);
    } else if (of_operand.has(opcode_) && !is_comparison) {
      change(found_.source);
    } else if ((opcode_ & 0xfe) == 0xf6) {
      if (group_ == 2 || group_ == 3) change(found_.source);
      if (group_ > 3) found_.changed.set(rax).set(rdx);
    } else if (of_accumulators.has(opcode_) || opcode_ == 0x99) {
      change(opcode_ == 0x99 ? rdx : rax);
    } else if ((opcode_ & 0xf8) == 0xb8) {
      change(numbered(opcode_, 1));
    } else if (found_.kind == Kind::call) {
      found_.changed = ~cpu::kept_by_callee;
    } else if ((!of_none.has(opcode_) && !is_comparison) || (opcode_ == 0x90 && rex_ != 0)) {
      found_.changed.set();
    }
    // Without a prefix, the numbers of the last four registers stand for the second bytes of the first four.
    if (of_bytes.has(opcode_) && rex_ == 0 && (found_.changed >> 4).any()) found_.changed |= 0xf;
  }

  void classify_plain() {
    const auto is_in_group = [&](int opcode, int member) { return opcode_ == opcode && group_ == member; };
    if (opcode_ == 0xe8 || is_in_group(0xff, 2)) found_.kind = Kind::call;
    if (opcode_ == 0xe9 || opcode_ == 0xeb || is_in_group(0xff, 4)) found_.kind = Kind::jump;
    if (opcode_ >> 4 == 7 || (opcode_ & 0xfc) == 0xe0) found_.kind = Kind::branch;
    if (found_.kind != Kind::other && opcode_ != 0xff) found_.target = found_.end() + found_.constant;
    if (opcode_ == 0xff) found_.width = 8;
    if (opcode_ == 0xc3) found_.kind = Kind::function_return;
    // An operand of one byte could be a register's second.
    if (is_in_group(0xf7, 6) || is_in_group(0xf7, 7)) found_.kind = Kind::divide;
    if (opcode_ == 0xf6 && group_ >= 6 && (rex_ != 0 || found_.source < 4)) {
      found_.kind = Kind::divide;
      found_.width = 1;
    }
    if ((opcode_ & 0xfc) == 0xa0) found_.memory = {.displacement = found_.constant};
    note_plain_changes();
    if (is_wide()) classify_arithmetic();
  }

  void classify_arithmetic() {
    if ((opcode_ == 0x89 || opcode_ == 0x01) && found_.source != no_register) {
      std::swap(found_.source, found_.destination);
      opcode_ |= 2;
    }
    if (opcode_ == 0x8b) found_.kind = Kind::move;
    if (opcode_ == 0x03) found_.kind = Kind::add;
    if (opcode_ == 0x8d) found_.kind = Kind::take_address;
    if (opcode_ == 0x05 || ((opcode_ == 0x81 || opcode_ == 0x83) && group_ == 0 && found_.source != no_register)) {
      found_.kind = Kind::add;
      found_.destination = opcode_ == 0x05 ? rax : std::exchange(found_.source, no_register);
    }
  }

  void classify_escaped() {
    static constexpr Opcodes of_none("0d 10-1f 28-2b 2e-2f 51-77 7f-8f c2 c6 d0-d6 d8-ff");
    static constexpr Opcodes of_register("2c-2d 40-4f af b6-b7 be-bf");
    static constexpr Opcodes of_none_in_second_map("00-5f 96-bf");
    if (map_ == 1 && opcode_ >> 4 == 8) {
      found_.kind = Kind::branch;
      found_.target = found_.end() + found_.constant;
    }
    if (map_ == 1 && of_register.has(opcode_)) {
      change(found_.destination);
    } else if (map_ == 1 && opcode_ == 0x7e) {
      change(found_.source);
    } else if (map_ == 1 ? !of_none.has(opcode_) : map_ != 2 || !of_none_in_second_map.has(opcode_)) {
      found_.changed.set();
    }
  }

  // With room for whatever the bytes after an instruction that is too long would seem to be.
  std::array<uint8_t, 48> code_{};
  size_t available_ = longest_instruction;
  size_t place_ = 0;
  Encoding encoding_ = Encoding::legacy;
  int map_ = 0;
  uint8_t opcode_ = 0;
  int rex_ = 0;
  int group_ = 0;  // the bits of ModRM that name a register, or one of an opcode's operations
  bool is_short_ = false;
  bool is_relative_ = false;
  bool has_other_addressing_ = false;
  Instruction found_;
};

}  // namespace rankstack::process::decoder
