#include "util/process/number_ranges.h"

#include <algorithm>

#include "util/safe/strings.h"

namespace rankstack::process {

std::vector<std::pair<int, int>> to_ranges(std::vector<int> numbers) {
  std::ranges::sort(numbers);
  std::vector<std::pair<int, int>> ranges;
  for (const int number : numbers) {
    if (ranges.empty() || number - ranges.back().second > 1) ranges.emplace_back(number, number);
    ranges.back().second = number;
  }
  return ranges;
}

std::string format_ranges(std::vector<int> numbers, size_t longest) {
  std::string text;
  for (const auto& [first, last] : to_ranges(std::move(numbers))) {
    if (text.size() > longest) return text + ",...";
    text += (text.empty() ? "" : ",") + std::to_string(first);
    if (last != first) text += "-" + std::to_string(last);
  }
  return text;
}

std::vector<int> parse_ranges(std::string_view text, int limit, size_t most) {
  std::vector<int> numbers;
  while (!text.empty()) {
    std::string_view range = safe::take_field(text, ",");
    const auto first = safe::parse_number<int>(safe::take_field(range, "-"));
    const auto last = range.empty() ? first : safe::parse_number<int>(range);
    if (!first || !last || *last >= limit) return {};
    for (int number = *first; number <= *last && numbers.size() < most; ++number) numbers.push_back(number);
  }
  return numbers;
}

}  // namespace rankstack::process
