// What the stderr sink component declares of itself.
#pragma once

#include <rankstack/component.h>

namespace rankstack::mca::sink_stderr {

inline constexpr rankstack_manifest manifest{
    .framework = "sink", .name = "stderr", .help = "Prints reports on the rank's standard error", .priority = 30};

}  // namespace rankstack::mca::sink_stderr
