// What the libdw backtrace component declares of itself.
#pragma once

#include <rankstack/component.h>

namespace rankstack::mca::backtrace_libdw {

inline constexpr rankstack_manifest manifest{.framework = "backtrace",
                                             .name = "libdw",
                                             .help = "Unwinds every thread from the reporter, with elfutils",
                                             .priority = 80};

}  // namespace rankstack::mca::backtrace_libdw
