// Lists such as "0-1,3", as people write ranks and the kernel writes processors.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rankstack::process {

// Each has its first and its last number.
std::vector<std::pair<int, int>> to_ranges(std::vector<int> numbers);

// After about `longest` characters it ends in "...".
std::string format_ranges(std::vector<int> numbers, size_t longest = SIZE_MAX);

// The first `most` numbers. Empty unless it is such a list, and all are below `limit`.
std::vector<int> parse_ranges(std::string_view text, int limit, size_t most);

}  // namespace rankstack::process
