// Values as text, by their type. No pointer is followed but to a string or from a reference, so neither a cycle nor a
// large structure costs anything.
#pragma once

#include "util/values/frame.h"
#include "util/values/variable.h"

namespace rankstack::values {

// Nothing in `environment` is read as a string.
Variable describe(const Frame& frame, Entry variable, const safe::Mapping& environment);

}  // namespace rankstack::values
