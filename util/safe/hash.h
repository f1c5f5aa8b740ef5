// A hash of text that is the same in every process, and needs no libstdc++.
#pragma once

#include <cstdint>
#include <string_view>

namespace rankstack::safe {

inline uint64_t fnv1a_hash(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char letter : text) hash = (hash ^ static_cast<uint8_t>(letter)) * 0x100000001b3;
  return hash;
}

}  // namespace rankstack::safe
