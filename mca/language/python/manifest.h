// What the python language component declares of itself.
#pragma once

#include <rankstack/component.h>

namespace rankstack::mca::language_python {

inline constexpr rankstack_manifest manifest{
    .framework = "language", .name = "python", .help = "Adds the frames of CPython 3.9 to 3.13", .priority = 50};

}  // namespace rankstack::mca::language_python
