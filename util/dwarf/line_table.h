// One unit's line table, DWARF 2 to 5. libdw's own decoder sorts all rows into one list, where the rows of a
// function that the linker discarded, now at address 0 and up, shadow those of real code.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "util/dwarf/byte_reader.h"
#include "util/dwarf/elf_file.h"
#include "util/dwarf/range_map.h"

namespace rankstack::dwarf {

struct LineRow {
  uint64_t address;
  uint32_t file;
  uint32_t line;
  uint32_t column;
};

class LineTable {
 public:
  // A run of rows with rising addresses, as indexes.
  struct Sequence {
    size_t first;
    size_t end;
  };

  // `offset` is the unit's DW_AT_stmt_list. Throws std::runtime_error if the table is damaged.
  LineTable(const ElfFile& file, uint64_t offset);

  // The row that covers the address, or null.
  const LineRow* find(uint64_t address) const;
  // Where a row that find gave stops covering addresses.
  uint64_t end_of(const LineRow& row) const;
  // Adds each address at which the answer of find may change.
  void add_boundaries(std::vector<uint64_t>& boundaries) const;

  // As the compiler was given it, so perhaps relative to the folder of the compilation. Empty for a bad index.
  std::string file_name(uint64_t index) const;

 private:
  struct Entry {
    std::string_view name;
    uint64_t folder = 0;
  };

  void run_program(ByteReader program);
  void read_names_before_version_5(ByteReader& header);
  std::vector<Entry> read_entries(ByteReader& header, size_t offset_size) const;

  const ElfFile& file_;
  uint8_t instruction_size_ = 1;
  int line_base_ = 0;
  uint8_t line_range_ = 1;
  Bytes operand_counts_;  // of the standard opcodes, from 1
  std::vector<Entry> folders_;
  std::vector<Entry> files_;
  std::vector<LineRow> rows_;
  RangeMap<Sequence> sequences_;
};

}  // namespace rankstack::dwarf
