// Finds which of many address ranges holds an address.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace rankstack::dwarf {

template <class Value>
class RangeMap {
 public:
  struct Range {
    uint64_t start;
    uint64_t end;
    Value value;
  };

  void add(uint64_t start, uint64_t end, Value value) { ranges_.push_back({start, end, value}); }

  // Call after the last add. Where ranges overlap, the one that starts first keeps the overlap; of those that start
  // together, the first by `is_before`.
  void finish(const auto& is_before) {
    std::ranges::sort(ranges_, [&](const Range& left, const Range& right) {
      return left.start != right.start ? left.start < right.start : is_before(left.value, right.value);
    });
    uint64_t covered = 0;
    for (Range& range : ranges_) {
      range.start = std::max(range.start, covered);
      covered = std::max(range.end, covered);
    }
    std::erase_if(ranges_, [](const Range& range) { return range.start >= range.end; });
  }

  const Range* find(uint64_t address) const {
    const auto range = std::ranges::upper_bound(ranges_, address, {}, &Range::end);
    return range != ranges_.end() && range->start <= address ? &*range : nullptr;
  }

  std::span<const Range> ranges() const { return ranges_; }

 private:
  std::vector<Range> ranges_;
};

}  // namespace rankstack::dwarf
