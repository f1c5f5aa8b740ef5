// Turns the symbols of C++, Rust and Swift into names.
#pragma once

#include <string>
#include <string_view>

namespace rankstack::dwarf {

bool is_mangled(std::string_view symbol);

// A name that is not mangled, or not understood, comes back unchanged. Swift needs libswiftDemangle.so on the
// library path.
std::string demangle(std::string_view symbol);

// A long name without what stands between its brackets, as "std::map<...>::at(...)".
std::string abridge(std::string_view name);

}  // namespace rankstack::dwarf
