// What the cuda probe declares of itself.
#pragma once

#include <rankstack/component.h>

#include <string_view>

namespace rankstack::mca::probe_cuda {

inline constexpr rankstack_parameter watch{
    .name = "watch",
    .type = RANKSTACK_CHOICE,
    .default_value = "none",
    .help =
        "What to ask of NVIDIA's driver: launches keeps the latest with their host stacks; dump gives a fault's "
        "thread and line, and makes it abort the process; all asks for both",
    .choices = "none,launches,dump,all"};

inline constexpr rankstack_manifest manifest{
    .framework = "probe",
    .name = "cuda",
    .help = "Faults in CUDA kernels, where those were launched, and the state of NVIDIA's GPUs",
    .priority = 80,
    .parameters = &watch,
    .parameter_count = 1};

// By these, the reporter knows what the agent has set up.
inline constexpr std::string_view own_dump_prefix = "rankstack-gpu-";
inline constexpr std::string_view tracker_name = "librankstack-cupti";
inline constexpr const char* dump_switch = "CUDA_ENABLE_COREDUMP_ON_EXCEPTION";
inline constexpr const char* dump_file_variable = "CUDA_COREDUMP_FILE";

}  // namespace rankstack::mca::probe_cuda
