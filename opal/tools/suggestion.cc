#include "opal/tools/suggestion.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "util/safe/strings.h"

namespace rankstack::tools {
namespace {

// A slip adds, drops or changes a letter, or swaps two neighbours.
size_t count_slips(std::string_view typed, std::string_view name) {
  std::vector slips(typed.size() + 1, std::vector<size_t>(name.size() + 1));
  for (size_t row = 0; row <= typed.size(); ++row) {
    for (size_t column = 0; column <= name.size(); ++column) {
      size_t& least = slips[row][column] = std::max(row, column);
      if (row == 0 || column == 0) continue;
      least = std::min({slips[row - 1][column] + 1, slips[row][column - 1] + 1,
                        slips[row - 1][column - 1] + (typed[row - 1] == name[column - 1] ? 0 : 1)});
      if (row > 1 && column > 1 && typed[row - 1] == name[column - 2] && typed[row - 2] == name[column - 1]) {
        least = std::min(least, slips[row - 2][column - 2] + 1);
      }
    }
  }
  return slips.back().back();
}

std::string plain_word(std::string_view text) {
  std::string word(safe::skip(text, text.find_first_not_of('-')));
  std::ranges::transform(word, word.begin(), safe::to_lower);
  return word;
}

}  // namespace

std::optional<std::string> nearest_name(std::string_view typed, std::span<const std::string> names) {
  constexpr size_t longest_word = 64;
  const std::string word = plain_word(safe::first(typed, longest_word));
  std::optional<std::string> nearest;
  size_t too_many = word.size() < 5 ? 2 : 3;
  for (const std::string& name : names) {
    const std::string plain = plain_word(name);
    const size_t slips = word.size() > 2 && plain.starts_with(word) ? 0 : count_slips(word, plain);
    if (slips < too_many) std::tie(nearest, too_many) = std::tie(name, slips);
  }
  return nearest;
}

}  // namespace rankstack::tools
