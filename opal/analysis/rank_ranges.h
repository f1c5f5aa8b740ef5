// Lists of ranks as people write them.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <string>

#include "util/process/number_ranges.h"

namespace rankstack::analysis {

using process::format_ranges;
using process::to_ranges;

inline void sort_once_each(std::vector<int>& ranks) {
  std::ranges::sort(ranks);
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
}

// Such as "rank 2", "ranks 0-1,3" or "5000 ranks (0,2,4,...)".
inline std::string name_ranks(std::span<const int> ranks) {
  constexpr size_t longest = 90;
  const std::string ranges = format_ranges({ranks.begin(), ranks.end()}, longest);
  if (ranges.ends_with("...")) return fmt::format("{} ranks ({})", ranks.size(), ranges);
  return (ranks.size() == 1 ? "rank " : "ranks ") + ranges;
}

}  // namespace rankstack::analysis
