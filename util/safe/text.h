// Building text in a buffer of fixed size. What does not fit is dropped, and the buffer always ends in NUL.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <span>
#include <string_view>

#include "util/safe/function_ref.h"

namespace rankstack::safe {

struct Hex {  // with 0x
  uint64_t value;
};
struct HexBytes {
  std::span<const uint8_t> bytes;
};
struct Padded {
  int64_t value;
  size_t width;
  char fill;
};
// Text from outside, with control characters as \xNN: it can neither start a line nor drive a terminal.
struct Escaped {
  std::string_view text;
};
// The same for text of any length: `append` gets it in pieces.
void append_escaped(std::string_view text, FunctionRef<void(std::string_view)> append);

// The description of an errno value.
struct Error {
  int number;
};

class Text {
 public:
  explicit Text(std::span<char> buffer);
  Text(const Text&) = delete;
  Text& operator=(const Text&) = delete;

  Text& operator<<(std::string_view text);
  Text& operator<<(char letter) { return *this << std::string_view(&letter, 1); }
  Text& operator<<(std::integral auto number) { return *this << Padded{static_cast<int64_t>(number), 0, ' '}; }
  Text& operator<<(Padded number);
  Text& operator<<(Hex number);
  Text& operator<<(HexBytes run);
  Text& operator<<(Escaped foreign);
  Text& operator<<(Error error);

  std::string_view view() const { return {buffer_.data(), size_}; }
  const char* c_str() const { return buffer_.data(); }
  bool overflowed() const { return overflowed_; }
  void clear();

 private:
  std::span<char> buffer_;
  size_t size_ = 0;
  bool overflowed_ = false;
};

// A base class, so that it exists before the Text that points into it.
template <size_t Capacity>
struct TextStorage {
  std::array<char, Capacity> storage;
};

template <size_t Capacity>
class FixedText : private TextStorage<Capacity>, public Text {
 public:
  explicit FixedText(const auto&... parts) : Text(this->storage) { ((*this << parts), ...); }
};

using Path = FixedText<4096>;
using Message = FixedText<1024>;

}  // namespace rankstack::safe
