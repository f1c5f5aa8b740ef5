// Finds the pointer that a fault is to be blamed on. That one in sight is null proves nothing: another may be too.
#pragma once

#include "util/values/frame.h"
#include "util/values/variable.h"

namespace rankstack::values {

// For a frame that has faulted at `address`: the pointer that was null, if one was.
Culprit find_null_pointer(const Frame& frame, uint64_t address);

// For a frame whose call has led to that fault: the null pointer that it passed, or whose member it passed.
Culprit find_passed_null_pointer(const Frame& frame, uint64_t address, bool has_called_libc);

// For a frame that has called through a pointer, or is about to.
Culprit find_called_pointer(const Frame& frame);

}  // namespace rankstack::values
