// Puts the frames of a stretch of log back into their stacks.
#pragma once

#include <span>
#include <vector>

#include "opal/logs/frames/log_frame.h"

namespace rankstack::logs {

// Decides for each "7: " and "[12] " whether it numbers frames or labels a rank. A label joins the prefix.
void settle_labels(std::span<LogFrame> frames);

// How many frames of other ranks may stand between a frame and the lines that belong to it.
inline constexpr size_t deepest_mixing = 256;

// Whether a line of this stream may be from the frame's process. It has no frame number, but would have a label.
bool shares_stream(const LogFrame& frame, std::string_view stream);

// For each frame, the one that its process printed just before it in the same stack, or null.
std::vector<const LogFrame*> find_predecessors(std::span<const LogFrame> frames);

}  // namespace rankstack::logs
