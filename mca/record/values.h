// What the frames of a failed thread held, and the source around its line.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "util/values/variable.h"

namespace rankstack::record {

inline constexpr size_t most_frames_with_locals = 3;

struct FrameValues {
  uint32_t depth = 0;  // of the frame
  uint32_t level = 0;  // an index into its source frames
  std::vector<values::Variable> arguments;
  std::vector<values::Variable> locals;
};

struct Excerpt {
  uint32_t line = 0;  // of the fault; 0 if there is no excerpt
  uint32_t first_line = 0;
  std::string file;
  std::vector<std::string> lines;
};

// All that one module's debug information gives for a failed thread.
struct Inspection {
  std::vector<FrameValues> frames;
  values::Culprit culprit;
  uint32_t culprit_depth = UINT32_MAX;
  Excerpt excerpt;
  uint32_t excerpt_depth = UINT32_MAX;  // of the module's innermost frame of the user's code, even if it has no excerpt
};

}  // namespace rankstack::record
