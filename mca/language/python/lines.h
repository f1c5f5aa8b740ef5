// From a place in a code object's instructions to its line, in the three forms of table that CPython has had.
#pragma once

#include <cstdint>
#include <span>

namespace rankstack::mca::language_python {

// `offset` is in bytes. The result is 0 if that instruction belongs to no line.
int line_at(int minor_version, std::span<const uint8_t> table, int first_line, int64_t offset);

}  // namespace rankstack::mca::language_python
