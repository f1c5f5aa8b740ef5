// Puts the frames of a stretch of log back into their stacks.
#pragma once

#include <span>
#include <vector>

#include "opal/logs/frames/log_frame.h"

namespace rankstack::logs {

// Decides for each "7: " and "[12] " whether it numbers frames or labels a rank. A label joins the prefix.
void settle_labels(std::span<LogFrame> frames);

// For each frame, the one that its process printed just before it in the same stack, or null.
std::vector<const LogFrame*> find_predecessors(std::span<const LogFrame> frames);

}  // namespace rankstack::logs
