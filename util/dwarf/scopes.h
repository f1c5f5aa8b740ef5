// The entries of DWARF that describe the code at an address, for those who want more of it than names and lines.
#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <vector>

namespace rankstack::dwarf {

class FunctionNames;

// It points into what the symbolizer keeps. Addresses are as the linker saw them.
struct Scopes {
  std::vector<Dwarf_Die> calls;  // one for each frame there: the inlined ones, innermost first, and then the function
  uint64_t entry = 0;            // of the function
  uint64_t body = 0;             // where its prologue ends
  FunctionNames* names = nullptr;
};

}  // namespace rankstack::dwarf
