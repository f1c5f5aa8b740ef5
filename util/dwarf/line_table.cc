#include "util/dwarf/line_table.h"

#include <algorithm>

namespace rankstack::dwarf {
namespace {

// Keeps the rows of a line program that give an answer: of several at one address the last, and none of discarded code.
class RowKeeper {
 public:
  RowKeeper(const ElfFile& file, std::vector<LineRow>& rows, RangeMap<LineTable::Sequence>& sequences)
      : file_(file), rows_(rows), sequences_(sequences) {}

  LineRow row = first_row;

  void take_extension(uint8_t /*opcode*/, ByteReader /*operands*/) {}

  void add_row() {
    if (rows_.size() > start_ && rows_.back().address >= row.address) {
      if (rows_.back().address == row.address) rows_.back() = row;
    } else {
      rows_.push_back(row);
    }
  }

  void end_sequence() {
    if (rows_.size() > start_ && file_.is_code(rows_[start_].address)) {
      sequences_.add(rows_[start_].address, row.address, {start_, rows_.size()});
      start_ = rows_.size();
    }
    rows_.resize(start_);
    row = first_row;
  }

 private:
  const ElfFile& file_;
  std::vector<LineRow>& rows_;
  RangeMap<LineTable::Sequence>& sequences_;
  size_t start_ = 0;
};

}  // namespace

LineTable::LineTable(const ElfFile& file, uint64_t offset) : program_(file, offset) {
  RowKeeper rows(file, rows_, sequences_);
  program_.run(rows);
  sequences_.finish([](const Sequence& left, const Sequence& right) { return left.first < right.first; });
}

const LineRow* LineTable::find(uint64_t address) const {
  const auto* sequence = sequences_.find(address);
  if (sequence == nullptr) return nullptr;
  const LineRow* rows = rows_.data();
  return std::ranges::upper_bound(rows + sequence->value.first, rows + sequence->value.end, address, {},
                                  &LineRow::address) -
         1;
}

uint64_t LineTable::end_of(const LineRow& row) const {
  const auto* sequence = sequences_.find(row.address);
  if (sequence == nullptr) return row.address;
  return &row + 1 < rows_.data() + sequence->value.end ? (&row)[1].address : sequence->end;
}

void LineTable::add_boundaries(std::vector<uint64_t>& boundaries) const {
  for (const LineRow& row : rows_) boundaries.push_back(row.address);
  for (const auto& sequence : sequences_.ranges()) boundaries.push_back(sequence.end);
}

}  // namespace rankstack::dwarf
