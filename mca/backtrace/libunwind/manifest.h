// What the libunwind backtrace component declares of itself.
#pragma once

#include <rankstack/component.h>

namespace rankstack::mca::backtrace_libunwind {

inline constexpr rankstack_manifest manifest{.framework = "backtrace",
                                             .name = "libunwind",
                                             .help = "Unwinds the failed thread inside the process, with libunwind",
                                             .priority = 50};

}  // namespace rankstack::mca::backtrace_libunwind
