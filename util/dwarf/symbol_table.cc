#include "util/dwarf/symbol_table.h"

#include <algorithm>
#include <cstring>

namespace rankstack::dwarf {
namespace {

// Of a function's aliases, users know the one with the fewest leading underscores, and of those
// the strong one: raise, not gsignal.
bool is_better(const Symbol& candidate, const Symbol& known) {
  if (known.name.empty() || candidate.start != known.start) return candidate.start >= known.start;
  const auto obscurity = [](const Symbol& symbol) {
    return std::pair(symbol.name.find_first_not_of('_'), symbol.is_weak);
  };
  return obscurity(candidate) < obscurity(known);
}

}  // namespace

std::vector<Symbol> find_symbols(const ElfFile& file, std::string_view table, std::span<const uint64_t> addresses) {
  std::vector<Symbol> found(addresses.size());
  const Section* section = file.section(table);
  if (section == nullptr || section->header->sh_link >= file.sections().size()) return found;
  const Bytes names = file.sections()[section->header->sh_link].contents;

  Elf64_Sym entry{};
  for (Bytes rest = section->contents; rest.size() >= sizeof entry; rest = rest.subspan(sizeof entry)) {
    std::memcpy(&entry, rest.data(), sizeof entry);
    const int type = ELF64_ST_TYPE(entry.st_info);
    if (entry.st_shndx == SHN_UNDEF || (type != STT_FUNC && type != STT_GNU_IFUNC)) continue;

    auto address = std::ranges::lower_bound(addresses, entry.st_value);
    for (; address != addresses.end() && *address - entry.st_value < entry.st_size; ++address) {
      const std::string_view versioned = string_at(names, entry.st_name);
      const Symbol candidate{versioned.substr(0, versioned.find('@')), entry.st_value,
                             ELF64_ST_BIND(entry.st_info) == STB_WEAK};
      Symbol& known = found[address - addresses.begin()];
      if (is_better(candidate, known)) known = candidate;
    }
  }
  return found;
}

}  // namespace rankstack::dwarf
