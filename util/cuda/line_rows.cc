#include "util/cuda/line_rows.h"

#include <algorithm>
#include <utility>

namespace rankstack::cuda {

struct LineRows::Keeper {
  LineRows& table;
  LineRow row{dwarf::first_row};
  std::vector<LineRow> rows{};
  bool is_sound = true;

  void take_extension(uint8_t opcode, dwarf::ByteReader operands) {
    constexpr uint8_t inlined_call = 0x90;
    constexpr uint8_t set_function_name = 0x91;
    if (opcode == inlined_call) row.caller = operands.uleb();
    if (opcode == inlined_call || opcode == set_function_name) row.function = operands.uleb();
  }

  // ptxas repeats a row where a function starts inside a kernel, and does not count the repeat. nvdisasm does, and
  // names wrong callers from there on.
  void add_row() {
    if (!rows.empty() && rows.back() == row) return;
    is_sound &= row.caller <= rows.size() && (rows.empty() || row.address >= rows.back().address);
    rows.push_back(row);
  }

  // Code that has not been loaded is at 0.
  void end_sequence() {
    if (std::exchange(is_sound, true) && !rows.empty() && rows[0].address != 0) {
      const Sequence& sequence = table.sequences_.emplace_back(&table.programs_.back(), std::move(rows));
      table.by_address_.add(sequence.rows[0].address, row.address, &sequence);
    }
    rows.clear();
    row = {dwarf::first_row};
  }
};

LineRows::LineRows(const dwarf::ElfFile& file, std::string_view section) {
  for (uint64_t offset = 0; offset < file.contents(section).size(); offset = programs_.back().end()) {
    Keeper rows{*this};
    programs_.emplace_back(file, offset, section).run(rows);
  }
  by_address_.finish(std::less());
}

const Sequence* LineRows::find(uint64_t address) const {
  const auto* range = by_address_.find(address);
  return range != nullptr ? range->value : nullptr;
}

const LineRow& Sequence::at(uint64_t address) const {
  return *(std::ranges::upper_bound(rows, address, {}, &LineRow::address) - 1);
}

}  // namespace rankstack::cuda
