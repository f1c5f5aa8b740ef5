// Looks addresses up in an ELF symbol table.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "util/dwarf/elf_file.h"

namespace rankstack::dwarf {

struct Symbol {
  std::string_view name;  // mangled; empty if no function holds the address
  uint64_t start = 0;
  bool is_weak = false;
};

// The function that holds each of the sorted `addresses`, by the table named `table`. The nearest symbol before
// an address is never taken on trust: in a stripped library it is usually another function.
std::vector<Symbol> find_symbols(const ElfFile& file, std::string_view table, std::span<const uint64_t> addresses);

}  // namespace rankstack::dwarf
