#include "mca/backtrace/safe/stack_trace.h"

#include <algorithm>

namespace rankstack::mca {
namespace {

constexpr size_t longest_cycle = 32;
// Recursion is folded once it has gone round this often, and has made this many frames.
constexpr size_t fewest_rounds = 3;
constexpr size_t fewest_frames = 12;
constexpr size_t innermost_kept = 32;
constexpr size_t outermost_kept = 16;

}  // namespace

bool StackTrace::add(uint64_t pc, uint64_t sp, unsigned flags) {
  // An overflow of the alternate stack writes the second signal's frame over the first's.
  const auto is_same = [&](const RawFrame& known) { return known.pc == pc && known.sp == sp; };
  if ((flags & RANKSTACK_FRAME_EXACT) != 0 && sp != 0 && std::ranges::any_of(frames(), is_same)) return false;
  if (is_folding_) {
    const RawFrame& last = frames_[size_ - 1];
    is_folding_ = pc == frames_[size_ - last.cycle + (depth_ - last.depth - 1) % last.cycle].pc;
  }
  if (!is_folding_) {
    if (size_ == capacity) drop_middle(fewest_rounds * longest_cycle);
    frames_[size_++] = {pc, sp, depth_, static_cast<uint16_t>(flags), 0};
    fold_repeats();
  }
  return ++depth_ < deepest;
}

void StackTrace::fold_repeats() {
  for (size_t cycle = 1; cycle <= longest_cycle && cycle * fewest_rounds <= size_; ++cycle) {
    if (frames_[size_ - 1].pc != frames_[size_ - 1 - cycle].pc) continue;
    const size_t length = cycle * std::max(fewest_rounds, (fewest_frames + cycle - 1) / cycle);
    if (length > size_) continue;
    const auto run = frames().last(length);
    const bool has_gap = run.back().depth - run.front().depth != length - 1;
    if (has_gap ||
        !std::ranges::equal(run.first(length - cycle), run.subspan(cycle), {}, &RawFrame::pc, &RawFrame::pc)) {
      continue;
    }
    size_ -= length - cycle;
    frames_[size_ - 1].cycle = static_cast<uint16_t>(cycle);
    is_folding_ = true;
    return;
  }
}

void StackTrace::drop_middle(size_t keep_last) {
  if (size_ <= innermost_kept + keep_last) return;
  std::ranges::copy(frames().last(keep_last), &frames_[innermost_kept]);
  size_ = innermost_kept + keep_last;
  frames_[innermost_kept - 1].cycle = 0;
  // A cycle is named only while all of its frames are there.
  for (size_t index = 0; index < keep_last; ++index) {
    if (frames_[innermost_kept + index].cycle > index + 1) frames_[innermost_kept + index].cycle = 0;
  }
  has_dropped_ = true;
}

void StackTrace::finish() {
  is_folding_ = false;
  if (has_dropped_) drop_middle(outermost_kept);
}

}  // namespace rankstack::mca
