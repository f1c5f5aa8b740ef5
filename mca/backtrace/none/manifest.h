// What the none backtrace component declares of itself.
#pragma once

#include <rankstack/component.h>

namespace rankstack::mca::backtrace_none {

inline constexpr rankstack_manifest manifest{
    .framework = "backtrace", .name = "none", .help = "Gives no frames", .priority = 0};

}  // namespace rankstack::mca::backtrace_none
