#include "util/safe/text.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

namespace rankstack::safe {
namespace {

using Digits = std::array<char, 24>;

std::string_view format_digits(Digits& digits, std::integral auto number) {
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr};
}

// C0, DEL, and C1 both as UTF-8 (C2 80 to C2 9F) and as a stray byte.
bool is_control(uint8_t before, uint8_t byte, uint8_t after) {
  const auto is_c1 = [](uint8_t value) { return value >= 0x80 && value <= 0x9f; };
  return byte < 0x20 || byte == 0x7f || (byte == 0xc2 && is_c1(after)) ||
         (is_c1(byte) && (before < 0x80 || before == 0xc2));
}

// Nearly all text is, so this tests 16 bytes at a time.
bool is_printable_ascii(std::string_view text) {
  using Lanes = signed char __attribute__((vector_size(16)));
  if (text.size() < sizeof(Lanes)) {
    return std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter < 0x7f; });
  }
  Lanes unusual{};
  for (size_t place = 0; place < text.size(); place += sizeof(Lanes)) {
    Lanes lanes;
    std::memcpy(&lanes, &text[std::min(place, text.size() - sizeof lanes)], sizeof lanes);
    unusual |= (lanes < ' ') | (lanes == 0x7f);
  }
  const auto halves = std::bit_cast<std::array<uint64_t, 2>>(unusual);
  return (halves[0] | halves[1]) == 0;
}

}  // namespace

Text::Text(std::span<char> buffer) : buffer_(buffer) { clear(); }

void Text::clear() {
  size_ = 0;
  overflowed_ = false;
  buffer_[0] = '\0';
}

Text& Text::operator<<(std::string_view text) {
  const size_t count = std::min(text.size(), buffer_.size() - 1 - size_);
  overflowed_ |= count < text.size();
  // Most pieces are one letter, which is not worth a call.
  if (count == 1) buffer_[size_] = text[0];
  if (count > 1) std::copy_n(text.begin(), count, &buffer_[size_]);
  size_ += count;
  buffer_[size_] = '\0';
  return *this;
}

Text& Text::operator<<(Padded number) {
  Digits digits;
  const std::string_view text = format_digits(digits, number.value);
  for (size_t width = text.size(); width < number.width; ++width) *this << number.fill;
  return *this << text;
}

Text& Text::operator<<(Hex number) {
  Digits digits;
  digits[0] = '0';
  digits[1] = 'x';
  return *this << std::string_view(digits.data(), std::to_chars(&digits[2], digits.end(), number.value, 16).ptr);
}

Text& Text::operator<<(HexBytes run) {
  constexpr std::string_view digits = "0123456789abcdef";
  for (const uint8_t byte : run.bytes) *this << digits[byte >> 4] << digits[byte & 15];
  return *this;
}

void append_escaped(std::string_view text, FunctionRef<void(std::string_view)> append) {
  if (is_printable_ascii(text)) return append(text);
  const auto at = [&](size_t index) -> uint8_t { return index < text.size() ? text[index] : 0; };
  for (size_t index = 0; index < text.size(); ++index) {
    const uint8_t byte = at(index);
    const bool is_escaped = is_control(at(index - 1), byte, at(index + 1));
    append(is_escaped ? FixedText<8>("\\x", HexBytes{{&byte, 1}}).view() : std::string_view(&text[index], 1));
  }
}

Text& Text::operator<<(Escaped foreign) {
  append_escaped(foreign.text, [this](std::string_view piece) { *this << piece; });
  return *this;
}

Text& Text::operator<<(Error error) {
  const char* description = strerrordesc_np(error.number);
  return description != nullptr ? *this << description : *this << "error " << error.number;
}

}  // namespace rankstack::safe
