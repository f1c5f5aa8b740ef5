#include "util/safe/dynamic_section.h"

#include <algorithm>

namespace rankstack::safe {

uint64_t DynamicSection::value(int64_t tag) const {
  for (const Elf64_Dyn* entry = entries_; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

template <class T>
const T* DynamicSection::table(int64_t tag) const {
  const uint64_t address = value(tag);
  // The loader adds the bias in place, except where the section is read-only, as in the vDSO.
  return reinterpret_cast<const T*>(address != 0 && address < bias_ ? address + bias_ : address);
}

DynamicSection::DynamicSection(uint64_t bias, const Elf64_Dyn* entries)
    : bias_(bias), entries_(entries), symbols_(table<Elf64_Sym>(DT_SYMTAB)), names_(table<char>(DT_STRTAB)) {}

std::span<const Elf64_Rela> DynamicSection::call_relocations() const {
  return {table<Elf64_Rela>(DT_JMPREL), value(DT_PLTRELSZ) / sizeof(Elf64_Rela)};
}

std::span<const Elf64_Rela> DynamicSection::data_relocations() const {
  const std::span all(table<Elf64_Rela>(DT_RELA), value(DT_RELASZ) / sizeof(Elf64_Rela));
  return all.subspan(std::min<size_t>(value(DT_RELACOUNT), all.size()));
}

std::string_view DynamicSection::function_of(const Elf64_Rela& relocation, bool includes_own) const {
  const Elf64_Sym& symbol = symbols_[ELF64_R_SYM(relocation.r_info)];
  const bool is_wanted = (includes_own || symbol.st_shndx == SHN_UNDEF) && ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT;
  return is_wanted ? names_ + symbol.st_name : "";
}

// Only the hash table tells how many symbols there are.
std::span<const Elf64_Sym> DynamicSection::symbols() const {
  if (const auto* hash = table<uint32_t>(DT_HASH)) return {symbols_, hash[1]};
  const auto* hash = table<uint32_t>(DT_GNU_HASH);
  if (hash == nullptr || hash[0] == 0) return {};

  const uint32_t first_hashed = hash[1];
  const std::span buckets(hash + 4 + size_t{2} * hash[2], hash[0]);
  const uint32_t* chains = buckets.data() + buckets.size();
  uint32_t last = std::ranges::max(buckets);
  if (last < first_hashed) return {};
  while ((chains[last - first_hashed] & 1) == 0) ++last;
  return {symbols_, last + size_t{1}};
}

void* DynamicSection::find_function(std::string_view name) const {
  for (const Elf64_Sym& symbol : symbols()) {
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF && names_ + symbol.st_name == name) {
      return reinterpret_cast<void*>(bias_ + symbol.st_value);
    }
  }
  return nullptr;
}

DynamicSection::Function DynamicSection::function_at(uint64_t address) const {
  Function function;
  find_functions_at({&address, 1}, {&function, 1});
  return function;
}

void DynamicSection::find_functions_at(std::span<const uint64_t> addresses, std::span<Function> functions) const {
  std::ranges::fill(functions, Function());
  if (addresses.empty()) return;
  const uint64_t highest = addresses.back() - bias_;
  const uint64_t spread = addresses.back() - addresses.front();
  for (const Elf64_Sym& symbol : symbols()) {
    // One comparison, which nearly always fails, for whether it overlaps the addresses at all.
    if (highest - symbol.st_value >= symbol.st_size + spread) continue;
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF) continue;
    const uint64_t start = bias_ + symbol.st_value;
    for (auto held = std::ranges::lower_bound(addresses, start);
         held != addresses.end() && *held - start < symbol.st_size; ++held) {
      Function& function = functions[held - addresses.begin()];
      if (function.name.empty()) function = {names_ + symbol.st_name, start};
    }
  }
}

}  // namespace rankstack::safe
