// One unit's line table, DWARF 2 to 5. libdw's own decoder sorts all rows into one list, where the rows of a
// function that the linker discarded, now at address 0 and up, shadow those of real code.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "util/dwarf/line_program.h"
#include "util/dwarf/range_map.h"

namespace rankstack::dwarf {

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

  std::string file_name(uint64_t index) const { return program_.file_name(index); }

 private:
  LineProgram program_;
  std::vector<LineRow> rows_;
  RangeMap<Sequence> sequences_;
};

}  // namespace rankstack::dwarf
