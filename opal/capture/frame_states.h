// Follows a failed thread's registers from frame to frame, and those that the agent kept when an exception was thrown.
#pragma once

#include "opal/capture/target.h"
#include "util/values/frame_state.h"

namespace rankstack::capture {

// One for each frame of its first thread, whichever component found them.
std::vector<values::FrameState> find_frame_states(const Target& target);

// Gives a target that has a throw site the frames of that.
void find_throw_stack(Target& target, safe::Deadline deadline);

}  // namespace rankstack::capture
