// Lists of ranks as people write them.
#pragma once

#include <string>
#include <vector>

namespace rankstack::render {

// Such as "0-1,3".
std::string rank_ranges(std::vector<int> ranks);

}  // namespace rankstack::render
