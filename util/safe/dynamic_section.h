// The dynamic symbols and relocations of an object in this process, read without the loader's lock.
#pragma once

#include <elf.h>

#include <cstdint>
#include <span>
#include <string_view>

namespace rankstack::safe {

class DynamicSection {
 public:
  // `segment` is the object's PT_DYNAMIC.
  DynamicSection(uint64_t bias, const Elf64_Phdr& segment)
      : DynamicSection(bias, reinterpret_cast<const Elf64_Dyn*>(bias + segment.p_vaddr)) {}
  DynamicSection(uint64_t bias, const Elf64_Dyn* entries);

  std::span<const Elf64_Rela> call_relocations() const;
  // Without the leading run of relocations that name no symbol.
  std::span<const Elf64_Rela> data_relocations() const;
  // Empty for a variable, since a program may have one named signal; and unless asked for, for the object's own
  // function.
  std::string_view function_of(const Elf64_Rela& relocation, bool includes_own) const;

  struct Function {
    std::string_view name;
    uint64_t address = 0;
  };
  // The exported function that holds `address`, or one with no name.
  Function function_at(uint64_t address) const;
  // The same for several, by rising address, in one pass over the symbols.
  void find_functions_at(std::span<const uint64_t> addresses, std::span<Function> functions) const;
  // The exported function of that name, or null.
  void* find_function(std::string_view name) const;

 private:
  uint64_t value(int64_t tag) const;
  template <class T>
  const T* table(int64_t tag) const;
  std::span<const Elf64_Sym> symbols() const;

  uint64_t bias_;
  const Elf64_Dyn* entries_;
  const Elf64_Sym* symbols_;
  const char* names_;
};

}  // namespace rankstack::safe
