// Asks the loader, without its lock, which program or library holds an address.
#pragma once

#include <elf.h>

#include <cstdint>
#include <optional>
#include <string_view>

namespace rankstack::agent {

struct LoadedObject {
  uint64_t start;
  uint64_t end;
  uint64_t bias;
  const Elf64_Dyn* dynamic;
  std::string_view path;
};

// Nothing unless the loader knows it by a whole path, and nothing before glibc 2.35.
std::optional<LoadedObject> find_loaded_object(uint64_t address);

}  // namespace rankstack::agent
