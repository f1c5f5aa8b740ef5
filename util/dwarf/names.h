// Function names as their programmer would write them.
#pragma once

#include <elfutils/libdw.h>

#include <string>
#include <string_view>

namespace rankstack::dwarf {

// A name that is not mangled comes back unchanged.
std::string demangle(std::string_view symbol);

// The name of a function or inlined call; empty if it has none.
std::string function_name(Dwarf_Die function);

}  // namespace rankstack::dwarf
