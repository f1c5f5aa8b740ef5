// What the file sink component declares of itself.
#pragma once

#include <rankstack/component.h>

namespace rankstack::mca::sink_file {

inline constexpr rankstack_manifest manifest{
    .framework = "sink",
    .name = "file",
    .help = "Writes BASE.VPID.PID for each failed rank, and a record for each node",
    .priority = 10};

}  // namespace rankstack::mca::sink_file
