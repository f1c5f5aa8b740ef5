// What the chapel language component declares of itself.
#pragma once

#include <rankstack/component.h>

namespace rankstack::mca::language_chapel {

inline constexpr rankstack_manifest manifest{.framework = "language",
                                             .name = "chapel",
                                             .help = "Names Chapel procedures, with their file and line",
                                             .priority = 30};

}  // namespace rankstack::mca::language_chapel
