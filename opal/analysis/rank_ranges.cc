#include "opal/analysis/rank_ranges.h"

#include <fmt/format.h>

#include <algorithm>

namespace rankstack::analysis {

std::vector<std::pair<int, int>> to_ranges(std::vector<int> ranks) {
  std::ranges::sort(ranks);
  std::vector<std::pair<int, int>> ranges;
  for (const int rank : ranks) {
    if (ranges.empty() || rank - ranges.back().second > 1) ranges.emplace_back(rank, rank);
    ranges.back().second = rank;
  }
  return ranges;
}

std::string rank_ranges(std::vector<int> ranks, size_t longest) {
  std::string text;
  for (const auto& [first, last] : to_ranges(std::move(ranks))) {
    if (text.size() > longest) return text + ",...";
    text += (text.empty() ? "" : ",") + std::to_string(first);
    if (last != first) text += "-" + std::to_string(last);
  }
  return text;
}

std::string name_ranks(std::span<const int> ranks) {
  constexpr size_t longest = 90;
  const std::string ranges = rank_ranges({ranks.begin(), ranks.end()}, longest);
  if (ranges.ends_with("...")) return fmt::format("{} ranks ({})", ranks.size(), ranges);
  return (ranks.size() == 1 ? "rank " : "ranks ") + ranges;
}

}  // namespace rankstack::analysis
