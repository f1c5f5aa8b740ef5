#include "util/values/scalar_text.h"

#include <fmt/format.h>

#include <cstring>

#include "util/dwarf/operand.h"

namespace rankstack::values {
namespace {

template <class Number>
Number number_at(const std::byte* bytes) {
  Number number{};
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

// With as many digits as it takes to tell it from its neighbours.
std::optional<std::string> real_text(const std::byte* bytes, size_t size, std::string_view type_name) {
  if (size == sizeof(float)) return fmt::format("{}", number_at<float>(bytes));
  if (size == sizeof(double)) return fmt::format("{}", number_at<double>(bytes));
  // Only the name tells it from quadruple precision, unless that is what it is.
  constexpr bool is_quadruple = std::numeric_limits<long double>::digits == 113;
  if (size == sizeof(long double) &&
      (is_quadruple || type_name.ends_with("long double") || type_name.ends_with("(kind=10)"))) {
    return fmt::format("{}", number_at<long double>(bytes));
  }
  return std::nullopt;
}

std::string integer_text(const std::byte* bytes, size_t size, bool is_signed) {
  const auto low = number_at<uint64_t>(bytes);
  if (size <= sizeof low) return is_signed ? std::to_string(dwarf::extend_sign(low, size)) : std::to_string(low);
  return is_signed ? fmt::format("{}", number_at<__int128_t>(bytes)) : fmt::format("{}", number_at<__uint128_t>(bytes));
}

bool is_signed(Entry type) {
  const uint64_t encoding = number_of(type, DW_AT_encoding).value_or(0);
  return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}

std::string enumerator_text(const std::byte* bytes, size_t size, Entry type) {
  for (const Entry& enumerator : children_of(type)) {
    const auto value = number_of(enumerator, DW_AT_const_value);
    if (value && size <= sizeof *value && std::memcmp(&*value, bytes, size) == 0)
      return std::string(name_of(enumerator));
  }
  return integer_text(bytes, size, is_signed(type) || is_signed(type_of(type)));
}

}  // namespace

size_t used_size_of(Entry type) {
  constexpr size_t size_of_extended = (std::numeric_limits<long double>::digits + 16) / 8;
  return name_of(type) == "long double" ? std::min(size_of_extended, sizeof(long double)) : size_of(type).value_or(0);
}

std::optional<std::string> scalar_text(const ScalarBytes& bytes, Entry type) {
  const size_t size = size_of(type).value_or(0);
  if (size == 0) return std::nullopt;
  if (tag_of(type) == DW_TAG_enumeration_type) return enumerator_text(bytes.data(), size, type);
  switch (number_of(type, DW_AT_encoding).value_or(0)) {
    case DW_ATE_float: return real_text(bytes.data(), size, name_of(type));
    case DW_ATE_complex_float: {
      const auto real = real_text(bytes.data(), size / 2, name_of(type));
      const auto imaginary = real_text(&bytes[size / 2], size / 2, name_of(type));
      return real && imaginary ? std::optional(fmt::format("({},{})", *real, *imaginary)) : std::nullopt;
    }
    case DW_ATE_boolean:
      if (const auto value = number_at<uint64_t>(bytes.data()); value <= 1) return value == 1 ? "true" : "false";
      [[fallthrough]];
    case DW_ATE_signed:
    case DW_ATE_signed_char:
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
    case DW_ATE_UTF:
      return size <= 16 ? std::optional(integer_text(bytes.data(), size, is_signed(type))) : std::nullopt;
    default: return std::nullopt;
  }
}

std::string quoted(std::string_view contents, size_t most) {
  std::string text = "\"";
  for (const char letter : contents.substr(0, most)) {
    if (letter == '"' || letter == '\\') text += '\\';
    text += letter >= ' ' && letter <= '~' ? std::string(1, letter)
                                           : fmt::format("\\x{:02x}", static_cast<uint8_t>(letter));
  }
  return text + (contents.size() > most ? "\"..." : "\"");
}

}  // namespace rankstack::values
