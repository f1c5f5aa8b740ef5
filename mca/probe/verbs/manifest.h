// What the verbs probe declares of itself.
#pragma once

#include <rankstack/component.h>

namespace rankstack::mca::probe_verbs {

inline constexpr rankstack_parameter ignore{
    .name = "ignore",
    .type = RANKSTACK_STRING,
    .default_value = "",
    .help = "Ports that are never at fault, as DEVICE or DEVICE:PORT, separated by commas"};

inline constexpr rankstack_manifest manifest{
    .framework = "probe",
    .name = "verbs",
    .help = "InfiniBand and RoCE ports, what has changed in them since the job began, and queue pairs in error",
    .priority = 70,
    .parameters = &ignore,
    .parameter_count = 1};

}  // namespace rankstack::mca::probe_verbs
