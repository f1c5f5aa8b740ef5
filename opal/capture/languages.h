// Has the language components translate the frames of all targets, and applies what they say.
#pragma once

#include "opal/capture/sources.h"

namespace rankstack::capture {

// A component that fails, or cannot read a process, adds to `notes`.
void translate_stacks(std::span<Target* const> targets, const Sources& sources, const mca::Parameters& parameters,
                      safe::Deadline deadline, std::vector<std::string>& notes);

// `stack` was made from `raw`. Returns a text that differs if the results do.
std::string apply_translation(const RawStack& raw, record::Stack& stack);

}  // namespace rankstack::capture
