// Which unit, function and inlined calls hold an address. Addresses are looked up together, in one walk;
// dwarf_getscopes walks once for each, and loses inlined calls with LTO and split DWARF.
#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <span>
#include <vector>

#include "util/dwarf/elf_file.h"

namespace rankstack::dwarf {

// The indexes of those of the sorted `addresses` that lie in the code of `die`, in rising order.
std::vector<size_t> addresses_in(Dwarf_Die& die, std::span<const uint64_t> addresses, const ElfFile& file);

// A function, followed by the calls inlined into it from the outside in.
using InlineChain = std::vector<Dwarf_Die>;

// A chain for each of the sorted `addresses`; it is empty where the unit describes no function.
std::vector<InlineChain> find_inline_chains(Dwarf_Die& unit, std::span<const uint64_t> addresses, const ElfFile& file);

}  // namespace rankstack::dwarf
