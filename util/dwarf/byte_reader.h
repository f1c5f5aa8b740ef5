// Reads DWARF's little-endian encodings from a run of bytes, and throws std::runtime_error at its end.
#pragma once

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "util/dwarf/elf_file.h"

namespace rankstack::dwarf {

class ByteReader {
 public:
  explicit ByteReader(Bytes bytes) : rest_(bytes) {}

  bool at_end() const { return rest_.empty(); }
  size_t left() const { return rest_.size(); }

  Bytes take(uint64_t count) {
    if (count > rest_.size()) refuse();
    const Bytes taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }

  uint8_t byte() { return static_cast<uint8_t>(take(1)[0]); }

  uint64_t fixed(size_t size) {
    uint64_t value = 0;
    std::memcpy(&value, take(size).data(), std::min(size, sizeof value));
    return value;
  }

  uint64_t uleb() { return !rest_.empty() && rest_[0] < std::byte{0x80} ? byte() : leb(false); }
  int64_t sleb() { return static_cast<int64_t>(leb(true)); }

  std::string_view string() {
    const std::string_view text = string_at(rest_, 0);
    take(text.size() + 1);
    return text;
  }

 private:
  [[noreturn, gnu::cold, gnu::noinline]] static void refuse() {
    throw std::runtime_error("its debug information is damaged");
  }

  uint64_t leb(bool is_signed) {
    uint64_t value = 0;
    uint64_t shift = 0;
    uint8_t part = 0;
    do {
      part = byte();
      if (shift < 64) value |= uint64_t{part & 0x7fU} << shift;
      shift += 7;
    } while ((part & 0x80) != 0);
    return is_signed && shift < 64 && (part & 0x40) != 0 ? value | ~uint64_t{0} << shift : value;
  }

  Bytes rest_;
};

}  // namespace rankstack::dwarf
