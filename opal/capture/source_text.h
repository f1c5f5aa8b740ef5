// The lines around a fault, from a source file that is still as it was built.
#pragma once

#include <string_view>

#include "mca/record/values.h"
#include "util/dwarf/source_location.h"

namespace rankstack::capture {

// The name of the function that holds the line, and where the compiler saw it.
struct Landmark {
  std::string_view name;
  uint64_t line;
  bool is_fortran;
};

// Empty if the file is not there, or may have changed since `built_file` was written.
record::Excerpt read_excerpt(const dwarf::SourceFrame& source, const Landmark& landmark, const std::string& built_file);

}  // namespace rankstack::capture
