// A section of line tables in a GPU's code, with NVIDIA's extension for inlined calls.
#pragma once

#include <deque>

#include "util/dwarf/line_program.h"
#include "util/dwarf/range_map.h"

namespace rankstack::cuda {

struct LineRow : dwarf::LineRow {
  uint64_t caller = 0;    // the row of the call that it was inlined at, counted from 1 in its sequence
  uint64_t function = 0;  // that was inlined: the place of its name in .debug_str

  bool operator==(const LineRow&) const = default;
};

struct Sequence {
  const dwarf::LineProgram* program;
  std::vector<LineRow> rows;

  // Of those that start together, the last is the innermost.
  const LineRow& at(uint64_t address) const;
};

class LineRows {
 public:
  // Throws std::runtime_error if the section is damaged.
  LineRows(const dwarf::ElfFile& file, std::string_view section);
  LineRows(const LineRows&) = delete;
  LineRows& operator=(const LineRows&) = delete;

  // Null if none covers the address.
  const Sequence* find(uint64_t address) const;

 private:
  struct Keeper;

  std::deque<dwarf::LineProgram> programs_;
  std::deque<Sequence> sequences_;
  dwarf::RangeMap<const Sequence*> by_address_;
};

}  // namespace rankstack::cuda
