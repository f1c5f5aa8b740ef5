// What is found out about variables, as plain data.
#pragma once

#include <cstdint>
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

// The pointer that a fault is blamed on.
struct Culprit {
  bool is_found = false;
  std::string pointer;  // such as "grid->cells"; empty if it has no name
  std::string state;    // such as "is 0x0"
  std::string member;   // that was wanted of it, such as "Cell::weight"
  uint64_t member_offset = 0;
};

}  // namespace rankstack::values
