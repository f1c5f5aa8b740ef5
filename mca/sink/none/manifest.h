// What the none sink component declares of itself.
#pragma once

#include <rankstack/component.h>

namespace rankstack::mca::sink_none {

inline constexpr rankstack_manifest manifest{
    .framework = "sink", .name = "none", .help = "Drops reports", .priority = 0};

}  // namespace rankstack::mca::sink_none
