// The ELF file behind a module of a process: the one that is mapped, never a newer one at the same path.
#pragma once

#include <optional>

#include "util/dwarf/elf_file.h"
#include "util/process/address_space.h"

namespace rankstack::process {

// Nothing if the file is gone, replaced or unreadable.
std::optional<dwarf::ElfFile> open_module_file(const AddressSpace& space, int pid, const Module& module);

// The module's code and unwind tables, put together from the process's memory. It has no sections.
std::optional<dwarf::ElfFile> copy_module_from_memory(const AddressSpace& space, const Module& module);

// Where a module's variables and functions are in the process.
class ModuleSymbols {
 public:
  ModuleSymbols(const AddressSpace& space, int pid, const Module& module)
      : file_(open_module_file(space, pid, module)), bias_(module.image.bias) {}

  std::optional<uint64_t> find(std::string_view name) const;

 private:
  std::optional<dwarf::ElfFile> file_;
  uint64_t bias_;
};

}  // namespace rankstack::process
