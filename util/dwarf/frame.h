// The answer for an address, in the form that costs least to make: a chain of pointers into what the symbolizer
// keeps. source_location.h has the form that stands alone.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace rankstack::dwarf {

// Of scopes and inlined calls. No compiler nests so deep, and a damaged file must not use up the stack.
inline constexpr int deepest_nesting = 1000;

struct Function {
  std::string_view linkage_name;  // empty if it has none
  std::string_view name;
  std::string scopes;  // such as "solver::Grid::", unless the linkage name is mangled and so has them
  // The linkage name, or else the name, demangled. Filled in when a frame is handed out.
  mutable std::string demangled;
  mutable bool is_demangled = false;
};

struct SourceFile {
  std::string name;         // as the compiler was given it
  std::string_view folder;  // of the compilation
};

struct Frame {
  const Function* function = nullptr;  // null if unknown
  const SourceFile* file = nullptr;    // null if unknown
  uint32_t line = 0;                   // 0: the code belongs to no line
  uint32_t column = 0;
  const Frame* caller = nullptr;  // if this function was inlined: into which, and where

  bool is_known() const { return function != nullptr || file != nullptr; }
  bool operator==(const Frame&) const = default;
};

// The answer from `address` up to the next row's.
struct Row {
  uint64_t address;
  Frame frame;
};

}  // namespace rankstack::dwarf
