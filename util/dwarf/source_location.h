// What is known of one address in a binary.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace rankstack::dwarf {

struct SourceFrame {
  std::string function;
  std::string file;    // as the compiler was given it; empty if unknown
  std::string folder;  // of the compilation, if `file` is relative
  uint32_t line = 0;   // 0 if unknown
  uint32_t column = 0;

  bool operator==(const SourceFrame&) const = default;
};

struct SourceLocation {
  std::string symbol;  // demangled; empty if unknown
  uint64_t symbol_start = 0;
  // Innermost first. Each but the last was inlined into the next.
  std::vector<SourceFrame> frames;

  bool operator==(const SourceLocation&) const = default;
};

struct Symbolized {
  std::vector<SourceLocation> locations;  // one for each address
  std::string problem;                    // why debug information that exists could not be used
};

}  // namespace rankstack::dwarf
