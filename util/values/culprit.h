// Finds the variable that a faulting instruction took its address from, by following the instructions before it. That a
// pointer in sight is null proves nothing: another may be too.
#pragma once

#include "util/values/frame.h"

namespace rankstack::values {

struct Culprit {
  std::string pointer;  // such as "grid->cells"; empty if it is not known
  std::string member;   // that the access was to, such as "Cell::weight"
};

// For a frame that has faulted at `address`: the pointer that was null, if one was.
Culprit find_null_pointer(const Frame& frame, uint64_t address);

// For a frame that has called through a pointer, or is about to.
Culprit find_called_pointer(const Frame& frame);

}  // namespace rankstack::values
