#include "util/dwarf/symbol_table.h"

#include <cstring>
#include <tuple>

namespace rankstack::dwarf {
namespace {

void for_each_definition(const ElfFile& file, std::string_view table, const auto& visit) {
  const Section* section = file.section(table);
  if (section == nullptr || section->header->sh_link >= file.sections().size()) return;
  const Bytes names = file.sections()[section->header->sh_link].contents;
  if (names.empty() || names.back() != std::byte{0}) return;

  Elf64_Sym entry{};
  for (Bytes rest = section->contents; rest.size() >= sizeof entry; rest = rest.subspan(sizeof entry)) {
    std::memcpy(&entry, rest.data(), sizeof entry);
    if (entry.st_shndx != SHN_UNDEF && entry.st_name < names.size())
      visit(entry, reinterpret_cast<const char*>(&names[entry.st_name]));
  }
}

}  // namespace

std::optional<uint64_t> find_symbol(const ElfFile& file, std::string_view name) {
  std::optional<uint64_t> address;
  for (const char* table : {".dynsym", ".symtab"}) {
    for_each_definition(file, table, [&](const Elf64_Sym& entry, const char* text) {
      if (std::strncmp(text, name.begin(), name.size()) == 0 && text[name.size()] == '\0') address = entry.st_value;
    });
    if (address) break;
  }
  return address;
}

std::string_view Symbol::name() const { return {text, std::strcspn(text, "@")}; }

SymbolTable::SymbolTable(const ElfFile* binary, const ElfFile* debug_file, std::span<const uint64_t> only) {
  if (binary != nullptr) read(*binary, ".dynsym", true, only);
  if (binary != nullptr) read(*binary, ".symtab", true, only);
  if (debug_file != nullptr) read(*debug_file, ".symtab", false, only);
  for (const Symbol& symbol : symbols_) by_address_.add(symbol.start, symbol.start + symbol.size, &symbol);
  // Of a function's aliases, users know the exported one with the fewest leading underscores, and of those the
  // strong one: raise, not gsignal.
  by_address_.finish([](const Symbol* left, const Symbol* right) {
    if (left->is_exported != right->is_exported) return left->is_exported;
    const auto obscurity = [](const Symbol* symbol) {
      return std::tuple(std::strspn(symbol->text, "_"), symbol->is_weak, symbol);
    };
    return obscurity(left) < obscurity(right);
  });
}

void SymbolTable::read(const ElfFile& file, std::string_view table, bool is_binary, std::span<const uint64_t> only) {
  for_each_definition(file, table, [&](const Elf64_Sym& entry, const char* name) {
    const int type = ELF64_ST_TYPE(entry.st_info);
    if (type != STT_FUNC && type != STT_GNU_IFUNC) return;
    const auto held = std::ranges::lower_bound(only, entry.st_value);
    if (!only.empty() && (held == only.end() || *held - entry.st_value >= entry.st_size)) return;
    symbols_.push_back(
        {name, entry.st_value, entry.st_size, is_binary, table == ".dynsym", ELF64_ST_BIND(entry.st_info) == STB_WEAK});
  });
}

const Symbol* SymbolTable::at(uint64_t address) const {
  const auto* range = by_address_.find(address);
  return range != nullptr ? range->value : nullptr;
}

std::span<const Symbol* const> SymbolTable::at_page_offset(uint64_t offset) const {
  const auto offset_of = [](const Symbol* symbol) { return symbol->start % 4096; };
  if (by_page_offset_.empty()) {
    for (const Symbol& symbol : symbols_) by_page_offset_.push_back(&symbol);
    std::ranges::sort(by_page_offset_, {}, offset_of);
  }
  return std::ranges::equal_range(by_page_offset_, offset, {}, offset_of);
}

}  // namespace rankstack::dwarf
