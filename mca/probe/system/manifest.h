// What the system probe declares of itself.
#pragma once

#include <rankstack/component.h>

namespace rankstack::mca::probe_system {

inline constexpr rankstack_parameter threshold{
    .name = "threshold",
    .type = RANKSTACK_INTEGER,
    .default_value = "90",
    .help = "Percentage of a limit that must be in use before the report mentions it",
    .minimum = 0,
    .maximum = 100};

inline constexpr rankstack_manifest manifest{.framework = "probe",
                                             .name = "system",
                                             .help = "Memory in use, resource limits and the cgroup's memory limit",
                                             .priority = 50,
                                             .parameters = &threshold,
                                             .parameter_count = 1};

}  // namespace rankstack::mca::probe_system
