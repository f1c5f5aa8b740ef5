// One unit's line table, DWARF 2 to 5. libdw's own decoder sorts all rows into one list, where the rows of a
// function that the linker discarded, now at address 0 and up, shadow those of real code.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "util/dwarf/byte_reader.h"
#include "util/dwarf/elf_file.h"

namespace rankstack::dwarf {

struct LinePosition {
  uint64_t file = 0;
  uint32_t line = 0;  // 0: the code belongs to no line
  uint32_t column = 0;
};

class LineTable {
 public:
  // `offset` is the unit's DW_AT_stmt_list. Throws std::runtime_error if the table is damaged.
  LineTable(const ElfFile& file, uint64_t offset);

  // A position for each of `addresses`, which are sorted.
  std::vector<LinePosition> find(std::span<const uint64_t> addresses) const;

  // As the compiler was given it, so perhaps relative to the folder of the compilation. Empty for a bad index.
  std::string file_name(uint64_t index) const;

 private:
  struct Entry {
    std::string_view name;
    uint64_t folder = 0;
  };

  void read_names_before_version_5(ByteReader& header);
  std::vector<Entry> read_entries(ByteReader& header, size_t offset_size) const;

  const ElfFile& file_;
  Bytes program_;
  uint8_t instruction_size_ = 1;
  int line_base_ = 0;
  uint8_t line_range_ = 1;
  Bytes operand_counts_;  // of the standard opcodes, from 1
  std::vector<Entry> folders_;
  std::vector<Entry> files_;
};

}  // namespace rankstack::dwarf
