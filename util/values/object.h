// Where a value is: in memory, or in bytes that were put together from registers and constants.
#pragma once

#include <cstring>
#include <optional>
#include <vector>

#include "util/process/address_space.h"

namespace rankstack::values {

struct Object {
  std::optional<uint64_t> address;
  std::vector<std::optional<std::byte>> bytes;  // if it has none; a piece may have been optimized out

  static Object of(const void* start, size_t size) {
    const auto* first = static_cast<const std::byte*>(start);
    return {std::nullopt, {first, first + size}};
  }

  Object part(uint64_t offset) const {
    if (address) return {*address + offset, {}};
    return {std::nullopt, {bytes.begin() + static_cast<ptrdiff_t>(std::min(offset, bytes.size())), bytes.end()}};
  }

  bool read(const process::AddressSpace& space, void* into, size_t size) const {
    if (address) return space.read(*address, into, size);
    for (size_t index = 0; index < size; ++index) {
      const std::optional<std::byte> byte = index < bytes.size() ? bytes[index] : std::nullopt;
      if (!byte) return false;
      static_cast<std::byte*>(into)[index] = *byte;
    }
    return true;
  }

  template <class T>
  std::optional<T> read(const process::AddressSpace& space, size_t size = sizeof(T)) const {
    T value{};
    return size <= sizeof value && read(space, &value, size) ? std::optional(value) : std::nullopt;
  }
};

}  // namespace rankstack::values
