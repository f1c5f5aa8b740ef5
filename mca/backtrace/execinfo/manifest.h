// What the execinfo backtrace component declares of itself.
#pragma once

#include <rankstack/component.h>

namespace rankstack::mca::backtrace_execinfo {

inline constexpr rankstack_manifest manifest{
    .framework = "backtrace",
    .name = "execinfo",
    .help = "Unwinds the failed thread inside the process, as backtrace(3) does",
    .priority = 30};

}  // namespace rankstack::mca::backtrace_execinfo
