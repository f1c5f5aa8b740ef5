// What the stdout sink component declares of itself.
#pragma once

#include <rankstack/component.h>

namespace rankstack::mca::sink_stdout {

inline constexpr rankstack_manifest manifest{
    .framework = "sink", .name = "stdout", .help = "Prints reports on the rank's standard output", .priority = 20};

}  // namespace rankstack::mca::sink_stdout
