// A variable with its value, as it is shown.
#pragma once

#include <string>

namespace rankstack::values {

// Of a string's contents, in bytes.
inline constexpr size_t longest_string = 120;

inline constexpr const char* optimized_out = "<optimized out>";

struct Variable {
  std::string name;
  std::string value;          // with nothing of a string's contents
  std::string private_value;  // the same with them; empty if there are none

  const std::string& shown() const { return private_value.empty() ? value : private_value; }
};

}  // namespace rankstack::values
