// Lists of ranks as people write them.
#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

namespace rankstack::analysis {

// Each has its first and its last rank.
std::vector<std::pair<int, int>> to_ranges(std::vector<int> ranks);

// Such as "0-1,3". After about `longest` characters it ends in "...".
std::string rank_ranges(std::vector<int> ranks, size_t longest = SIZE_MAX);

// Such as "rank 2", "ranks 0-1,3" or "5000 ranks (0,2,4,...)".
std::string name_ranks(std::span<const int> ranks);

}  // namespace rankstack::analysis
