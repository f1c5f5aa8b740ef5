// Gives each thread its frames, from the backtrace component of the highest priority that finds any caller.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "mca/base/parameters.h"
#include "opal/capture/target.h"

namespace rankstack::capture {

// A component that fails adds to `notes`.
void find_stacks(std::span<Target* const> targets, const mca::Parameters& parameters, safe::Deadline deadline,
                 std::vector<std::string>& notes);

// The frames that the process found itself, as far as they can be trusted.
RawStack held_stack(const Target& target);

}  // namespace rankstack::capture
