// The lines around a fault, from a source file that is still as it was built.
#pragma once

#include <string_view>

#include "mca/record/values.h"
#include "util/dwarf/source_location.h"

namespace rankstack::capture {

// What the compiler saw in the file.
struct Landmarks {
  std::string_view name;  // of the function that holds the line
  uint64_t line;          // of that name
  bool is_fortran;
  std::vector<dwarf::SourceFrame> tokens;  // each had one at its line and column
};

// Empty if the file is not there, or may have changed since `built_file` was written.
record::Excerpt read_excerpt(const dwarf::SourceFrame& source, const Landmarks& landmarks,
                             const std::string& built_file);

}  // namespace rankstack::capture
