// Finds the members of a C++ class that a unit only names. GCC describes a class where its virtual functions are
// compiled, and Clang where its constructors are.
#pragma once

#include "util/values/entries.h"

namespace rankstack::values {

// `type` itself, unless it is a declaration and another unit of the module has the definition.
Entry definition_of(Entry type);

}  // namespace rankstack::values
