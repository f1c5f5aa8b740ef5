#include "opal/render/rank_ranges.h"

#include <algorithm>

namespace rankstack::render {

std::string rank_ranges(std::vector<int> ranks) {
  std::ranges::sort(ranks);
  std::string text;
  for (auto first = ranks.begin(); first != ranks.end();) {
    auto last = std::adjacent_find(first, ranks.end(), [](int rank, int next) { return next - rank > 1; });
    if (last == ranks.end()) --last;
    text += (text.empty() ? "" : ",") + std::to_string(*first);
    if (*last != *first) text += "-" + std::to_string(*last);
    first = last + 1;
  }
  return text;
}

}  // namespace rankstack::render
