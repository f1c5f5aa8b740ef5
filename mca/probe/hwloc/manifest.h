// What the hwloc probe declares of itself.
#pragma once

#include <rankstack/component.h>

namespace rankstack::mca::probe_hwloc {

inline constexpr rankstack_parameter patience{
    .name = "patience",
    .type = RANKSTACK_INTEGER,
    .default_value = "250",
    .help = "Milliseconds for which a report waits for the node's topology, before it goes without",
    .minimum = 0,
    .maximum = 2500};

inline constexpr rankstack_manifest manifest{
    .framework = "probe",
    .name = "hwloc",
    .help = "Each rank's binding, cores that ranks share, and the way to its network card and GPU",
    .priority = 40,
    .parameters = &patience,
    .parameter_count = 1};

}  // namespace rankstack::mca::probe_hwloc
