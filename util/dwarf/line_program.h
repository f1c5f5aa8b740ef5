// One unit of .debug_line, DWARF 2 to 5: its files, and the program that gives its rows.
#pragma once

#include <dwarf.h>

#include <cstdint>
#include <string>
#include <vector>

#include "util/dwarf/byte_reader.h"
#include "util/dwarf/elf_file.h"

namespace rankstack::dwarf {

struct LineRow {
  uint64_t address;
  uint32_t file;
  uint32_t line;
  uint32_t column;

  bool operator==(const LineRow&) const = default;
};

inline constexpr LineRow first_row{0, 1, 1, 0};

// All of it throws std::runtime_error if the unit is damaged.
class LineProgram {
 public:
  LineProgram(const ElfFile& file, uint64_t offset, std::string_view section_name = ".debug_line");

  // It changes rows.row, and calls rows.add_row(), rows.end_sequence() and rows.take_extension(opcode, operands).
  template <class Rows>
  void run(Rows& rows) const;

  // As the compiler was given it, so perhaps relative to the folder of the compilation. Empty for a bad index.
  std::string file_name(uint64_t index) const;
  // The offset of the next unit.
  uint64_t end() const { return end_; }

 private:
  struct Entry {
    std::string_view name;
    uint64_t folder = 0;
  };

  static void run_extended(ByteReader operation, auto& rows) {
    switch (const uint8_t opcode = operation.byte()) {
      case DW_LNE_end_sequence: rows.end_sequence(); break;
      case DW_LNE_set_address: rows.row.address = operation.fixed(operation.left()); break;
      default: rows.take_extension(opcode, operation);
    }
  }

  void read_names_before_version_5(ByteReader& header);
  std::vector<Entry> read_entries(ByteReader& header, size_t offset_size) const;

  const ElfFile& file_;
  uint8_t instruction_size_ = 1;
  int line_base_ = 0;
  uint8_t line_range_ = 1;
  Bytes operand_counts_;  // of the standard opcodes, from 1
  std::vector<Entry> folders_;
  std::vector<Entry> files_;
  Bytes code_;
  uint64_t end_ = 0;
};

template <class Rows>
void LineProgram::run(Rows& rows) const {
  ByteReader program(code_);
  const size_t first_special = operand_counts_.size() + 1;
  const auto advance = [&](uint64_t instructions) { rows.row.address += instructions * instruction_size_; };

  while (!program.at_end()) {
    const uint8_t opcode = program.byte();
    if (opcode >= first_special) {
      advance((opcode - first_special) / line_range_);
      rows.row.line += line_base_ + (opcode - first_special) % line_range_;
      rows.add_row();
      continue;
    }
    switch (opcode) {
      case 0: run_extended(ByteReader(program.take(program.uleb())), rows); break;
      case DW_LNS_copy: rows.add_row(); break;
      case DW_LNS_advance_pc: advance(program.uleb()); break;
      case DW_LNS_const_add_pc: advance((255 - first_special) / line_range_); break;
      case DW_LNS_fixed_advance_pc: rows.row.address += program.fixed(2); break;
      case DW_LNS_advance_line: rows.row.line += static_cast<uint32_t>(program.sleb()); break;
      case DW_LNS_set_file: rows.row.file = static_cast<uint32_t>(program.uleb()); break;
      case DW_LNS_set_column: rows.row.column = static_cast<uint32_t>(program.uleb()); break;
      default:
        for (auto operands = static_cast<int>(operand_counts_[opcode - 1]); operands > 0; --operands) program.uleb();
    }
  }
}

}  // namespace rankstack::dwarf
