// Taking text apart without allocating. string_view::substr is avoided, since it would pull in libstdc++.
#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string_view>

namespace rankstack::safe {

inline std::string_view first(std::string_view text, size_t count) {
  text.remove_suffix(text.size() - std::min(count, text.size()));
  return text;
}

inline std::string_view skip(std::string_view text, size_t count) {
  text.remove_prefix(std::min(count, text.size()));
  return text;
}

inline constexpr std::string_view white_space = " \t\r\n\f\v";

inline std::string_view trim(std::string_view text) {
  text = skip(text, text.find_first_not_of(white_space));
  return first(text, text.find_last_not_of(white_space) + 1);
}

// Removes the text up to the first of `separators` from `rest`, with that separator, and returns it.
inline std::string_view take_field(std::string_view& rest, std::string_view separators) {
  // find_first_of makes a call for each letter.
  const std::string_view field =
      first(rest, separators.size() == 1 ? rest.find(separators[0]) : rest.find_first_of(separators));
  rest = skip(rest, field.size() + 1);
  return field;
}

inline std::string_view take_word(std::string_view& rest) {
  rest = skip(rest, rest.find_first_not_of(white_space));
  return take_field(rest, white_space);
}

inline char to_lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

inline bool equals_in_any_case(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, to_lower, to_lower);
}

// Removes `prefix`, in any letter case, if the text starts with it.
inline bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!equals_in_any_case(first(text, prefix.size()), prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

inline std::string_view base_name(std::string_view path) { return skip(path, path.rfind('/') + 1); }

// Whether the path is that of the library `stem`, of any version: libpsm2.so.2 or libpsm2-4f1c.so, but not
// libpsmile.so.
inline bool is_library(std::string_view path, std::string_view stem) {
  const std::string_view name = base_name(path);
  return name.starts_with(stem) && skip(name, stem.size()).find_first_of(".-") == 0;
}

inline std::string_view folder_of(std::string_view path) {
  return path.find('/') == std::string_view::npos ? "." : first(path, path.rfind('/'));
}

// The whole of `text` as a number.
template <class Number>
std::optional<Number> parse_number(std::string_view text, int base = 10) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

}  // namespace rankstack::safe
