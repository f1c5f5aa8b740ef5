// What the memory of a process says about a program or library that it has loaded. No file is opened, so
// the answers hold even when the file has been replaced.
#pragma once

#include <elf.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "util/safe/function_ref.h"
#include "util/safe/mappings.h"

namespace rankstack::safe {

using ReadMemory = FunctionRef<bool(uint64_t address, void* into, size_t size)>;

// Reads this process's memory, unchecked.
inline constexpr auto read_own_memory = [](uint64_t address, void* into, size_t size) {
  __builtin_memcpy(into, reinterpret_cast<const void*>(address), size);
  return true;
};

struct LoadedImage {
  uint64_t header = 0;  // the address of its ELF header
  uint64_t bias = 0;    // added to an address in the file, gives the address in the process
  std::array<uint8_t, 32> build_id_bytes{};
  size_t build_id_size = 0;

  std::span<const uint8_t> build_id() const { return {build_id_bytes.data(), build_id_size}; }
};

// The image that `code`, an executable mapping, is a part of; nothing for generated code.
std::optional<LoadedImage> read_loaded_image(ReadMemory read, const Mapping& code);

void for_each_segment(ReadMemory read, uint64_t header, FunctionRef<void(const Elf64_Phdr&)> visit);

}  // namespace rankstack::safe
