// What the fortran language component declares of itself.
#pragma once

#include <rankstack/component.h>

namespace rankstack::mca::language_fortran {

inline constexpr rankstack_manifest manifest{.framework = "language",
                                             .name = "fortran",
                                             .help = "Names Fortran procedures as their source does",
                                             .priority = 40};

}  // namespace rankstack::mca::language_fortran
