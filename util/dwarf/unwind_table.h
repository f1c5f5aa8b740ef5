// A binary's call frame information: how to get from the registers of a function to those of its caller.
#pragma once

#include <elfutils/libdw.h>

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "util/dwarf/elf_file.h"
#include "util/safe/cpu.h"
#include "util/safe/loaded_image.h"

namespace rankstack::dwarf {

// The rule for one address.
struct UnwindRule {
  using Expression = std::vector<Dwarf_Op>;

  Expression frame_address;
  // Where each of the caller's registers is; empty if it is unchanged or lost.
  std::array<Expression, std::tuple_size_v<safe::cpu::Registers>> saved;
  std::array<Expression, safe::cpu::vectors_kept_by_callee.size()> saved_vectors;
  uint64_t start = 0;  // of the addresses that it is for
  uint64_t end = 0;
  bool is_signal_return = false;

  // Whether this is the first function of its thread.
  bool has_no_caller() const { return saved[safe::cpu::program_counter].empty(); }
  // Whether the frame is found from that register.
  bool needs(int number) const;
  // Nothing if the stack cannot be read where the rule says.
  std::optional<safe::cpu::Registers> caller(const safe::cpu::Registers& registers, safe::ReadMemory read) const;
};

class UnwindTable {
 public:
  explicit UnwindTable(ElfFile file);

  // `address` is as the linker saw it. Null if the table does not cover it.
  const UnwindRule* rule_at(uint64_t address);

 private:
  std::optional<UnwindRule> decode(uint64_t address);

  ElfFile file_;
  std::unique_ptr<Dwarf_CFI, decltype(&dwarf_cfi_end)> eh_frame_;
  std::unique_ptr<Dwarf, decltype(&dwarf_end)> debug_frame_{nullptr, dwarf_end};
  std::map<uint64_t, std::optional<UnwindRule>> rules_;
};

}  // namespace rankstack::dwarf
