// Numbers, enumerators and the contents of strings, as text.
#pragma once

#include <array>

#include "util/values/entries.h"

namespace rankstack::values {

// Room for the largest, with zeros after its end.
using ScalarBytes = std::array<std::byte, 32>;

// Without the padding of a long double, which its location may leave out.
size_t used_size_of(Entry type);

// Nothing for a kind of number that is not understood.
std::optional<std::string> scalar_text(const ScalarBytes& bytes, Entry type);

// As a literal of C in plain ASCII, followed by "..." if it is longer than `most` bytes.
std::string quoted(std::string_view contents, size_t most);

}  // namespace rankstack::values
