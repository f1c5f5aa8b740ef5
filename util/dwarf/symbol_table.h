// The function symbols of a binary and of its debug file.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "util/dwarf/elf_file.h"
#include "util/dwarf/range_map.h"

namespace rankstack::dwarf {

struct Symbol {
  const char* text;  // mangled, perhaps with "@VERSION"
  uint64_t start;
  uint64_t size;
  bool is_in_binary;  // and not only in its debug file
  bool is_exported;
  bool is_weak;

  std::string_view name() const;
};

class SymbolTable {
 public:
  // A file may be null. The files must outlive this. Given addresses, in rising order, it has only the symbols that
  // hold one of them, which spares sorting the rest.
  SymbolTable(const ElfFile* binary, const ElfFile* debug_file, std::span<const uint64_t> only = {});
  SymbolTable(const SymbolTable&) = delete;
  SymbolTable& operator=(const SymbolTable&) = delete;

  // The function that holds the address, or null. The nearest symbol before it is never taken on trust: in a
  // stripped library that is usually another function.
  const Symbol* at(uint64_t address) const;
  // With their aliases.
  std::span<const Symbol> all() const { return symbols_; }
  // Those that start so far into a page of 4 KiB.
  std::span<const Symbol* const> at_page_offset(uint64_t offset) const;

 private:
  void read(const ElfFile& file, std::string_view table, bool is_binary, std::span<const uint64_t> only);

  std::vector<Symbol> symbols_;
  RangeMap<const Symbol*> by_address_;
  mutable std::vector<const Symbol*> by_page_offset_;  // filled when it is first used
};

// The address of a variable or a function that the file defines, as the linker saw it.
std::optional<uint64_t> find_symbol(const ElfFile& file, std::string_view name);

}  // namespace rankstack::dwarf
