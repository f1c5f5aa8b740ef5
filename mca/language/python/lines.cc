#include "mca/language/python/lines.h"

#include <algorithm>

namespace rankstack::mca::language_python {
namespace {

// Pairs: how far on the next line starts, and how much its number differs.
int64_t line_in_3_9(std::span<const uint8_t> table, int64_t line, int64_t offset) {
  for (size_t place = 0; place + 1 < table.size() && (offset -= table[place]) >= 0; place += 2) {
    line += static_cast<int8_t>(table[place + 1]);
  }
  return line;
}

// Pairs: the size of a run of instructions, and how much its line differs.
int64_t line_in_3_10(std::span<const uint8_t> table, int64_t line, int64_t offset) {
  for (size_t place = 0; place + 1 < table.size(); place += 2) {
    const bool has_line = static_cast<int8_t>(table[place + 1]) != INT8_MIN;
    if (has_line) line += static_cast<int8_t>(table[place + 1]);
    offset -= table[place];
    if (offset < 0) return has_line ? line : 0;
  }
  return 0;
}

// Six bits in each byte, and the sign in the lowest.
int64_t signed_number(std::span<const uint8_t> bytes) {
  constexpr size_t longest = 6;
  int64_t value = 0;
  for (size_t index = 0; index < std::min(bytes.size(), longest); ++index) {
    value |= int64_t{bytes[index] & 63} << (6 * index);
    if ((bytes[index] & 64) == 0) break;
  }
  return (value & 1) != 0 ? -(value >> 1) : value >> 1;
}

// Only the first byte of an entry has its top bit set. It holds the entry's form, and the count of its instructions.
int64_t line_since_3_11(std::span<const uint8_t> table, int64_t line, int64_t offset) {
  enum Form : uint8_t { same_line = 10, without_columns = 13, in_full = 14, without_line = 15 };
  for (size_t place = 0; place < table.size(); ++place) {
    if ((table[place] & 128) == 0) continue;
    const int form = table[place] >> 3 & 15;
    if (form >= same_line && form < without_columns) line += form - same_line;
    if (form == without_columns || form == in_full) line += signed_number(table.subspan(place + 1));
    offset -= 2 * ((table[place] & 7) + 1);
    if (offset < 0) return form != without_line ? line : 0;
  }
  return 0;
}

}  // namespace

int line_at(int minor_version, std::span<const uint8_t> table, int first_line, int64_t offset) {
  const auto decode = minor_version == 9 ? line_in_3_9 : (minor_version == 10 ? line_in_3_10 : line_since_3_11);
  return static_cast<int>(
      std::clamp<int64_t>(offset < 0 ? first_line : decode(table, first_line, offset), 0, INT32_MAX));
}

}  // namespace rankstack::mca::language_python
