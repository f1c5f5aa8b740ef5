// Sizes as a person reads them.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>

namespace rankstack::process {

inline std::string format_size(uint64_t bytes) {
  double amount = static_cast<double>(bytes) / 1024;
  for (const char* unit : {"KiB", "MiB", "GiB"}) {
    if (amount < 1023.95) return fmt::format("{:.1f} {}", amount, unit);
    amount /= 1024;
  }
  return fmt::format("{:.1f} TiB", amount);
}

}  // namespace rankstack::process
