// The frames of one thread, in a fixed space however deep its stack is: recursion is folded as frames arrive.
#pragma once

#include <rankstack/component.h>

#include <array>
#include <cstdint>
#include <span>

namespace rankstack::mca {

// Why a stack stops.
inline constexpr const char* untrusted_return_address =
    "this frame's return address does not follow a call; the stack may have been overwritten";

inline constexpr const char* unwinder_broke_off =
    "the unwinder faulted or hung on this frame; the stack may have been overwritten";

struct RawFrame {
  uint64_t pc = 0;
  uint64_t sp = 0;
  // Its place in the whole stack. Where the next frame's is not one more, frames were left out.
  uint32_t depth = 0;
  uint16_t flags = 0;  // rankstack_frame_flag
  // If not 0, the frames left out after this one repeat this many frames, ending with this one.
  uint16_t cycle = 0;

  // A return address may belong to the next line, or to the next function.
  uint64_t lookup_address() const { return (flags & RANKSTACK_FRAME_EXACT) != 0 ? pc : pc - 1; }
};

// How many frames are left out after frames[index], in a stack of `depth` frames.
inline uint32_t left_out_after(std::span<const RawFrame> frames, size_t index, uint32_t depth) {
  return (index + 1 < frames.size() ? frames[index + 1].depth : depth) - frames[index].depth - 1;
}

class StackTrace {
 public:
  static constexpr size_t capacity = 192;
  static constexpr uint32_t deepest = 4'000'000;

  // Returns false once no more frames are wanted.
  bool add(uint64_t pc, uint64_t sp, unsigned flags);
  // Call after the last frame. A stack too irregular to fold keeps its two ends.
  void finish();
  void clear() {
    size_ = depth_ = 0;
    is_folding_ = has_dropped_ = false;
  }

  std::span<const RawFrame> frames() const { return {frames_.data(), size_}; }
  // Of the whole stack, with the frames that were left out.
  uint32_t depth() const { return depth_; }

 private:
  void fold_repeats();
  void drop_middle(size_t keep_last);

  std::array<RawFrame, capacity> frames_{};
  size_t size_ = 0;
  uint32_t depth_ = 0;
  bool is_folding_ = false;
  bool has_dropped_ = false;
};

}  // namespace rankstack::mca
