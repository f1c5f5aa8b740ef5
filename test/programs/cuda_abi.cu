// Compares rankstack's own declarations with NVIDIA's headers. It prints a pattern for each number that they must have.
#include <cupti.h>
#include <nvml.h>

#include "mca/probe/cuda/cupti_abi.h"
#include "mca/probe/cuda/nvml_abi.h"

using namespace rankstack::mca::probe_cuda;

#define SAME_PLACE(ours, member, theirs, their_member) static_assert(offsetof(ours, member) == offsetof(theirs, their_member))

SAME_PLACE(cupti::CallbackData, function, CUpti_CallbackData, functionName);
SAME_PLACE(cupti::CallbackData, arguments, CUpti_CallbackData, functionParams);
SAME_PLACE(cupti::CallbackData, result, CUpti_CallbackData, functionReturnValue);
SAME_PLACE(cupti::CallbackData, kernel, CUpti_CallbackData, symbolName);
SAME_PLACE(cupti::CallbackData, context, CUpti_CallbackData, context);
SAME_PLACE(cupti::CallbackData, kept_until_exit, CUpti_CallbackData, correlationData);
static_assert(cupti::driver_domain == CUPTI_CB_DOMAIN_DRIVER_API && CUPTI_API_ENTER == 0);
static_assert(cupti::stream_in_configuration == offsetof(CUlaunchConfig, hStream));
static_assert(cupti::functions[0].stream == offsetof(cuLaunchKernel_params, hStream));
static_assert(cupti::functions[1].stream == offsetof(cuLaunchCooperativeKernel_params, hStream));
static_assert(cupti::functions[3].stream == offsetof(cuGraphLaunch_params, hStream));

SAME_PLACE(nvml::Memory, used, nvmlMemory_t, used);
SAME_PLACE(nvml::Process, memory, nvmlProcessInfo_t, usedGpuMemory);
SAME_PLACE(nvml::PciInfo, device, nvmlPciInfo_t, device);
static_assert(sizeof(nvml::Process) == sizeof(nvmlProcessInfo_t) && sizeof(nvml::PciInfo) == sizeof(nvmlPciInfo_t));
static_assert(+nvml::no_permission == NVML_ERROR_NO_PERMISSION && +nvml::gpu_is_lost == NVML_ERROR_GPU_IS_LOST);
static_assert(+nvml::driver_not_loaded == NVML_ERROR_DRIVER_NOT_LOADED && +nvml::reset_required == NVML_ERROR_RESET_REQUIRED);
static_assert(nvml::uncorrected == NVML_MEMORY_ERROR_TYPE_UNCORRECTED && nvml::since_driver_start == NVML_VOLATILE_ECC);

#include <cstdio>

int main() {
  for (const cupti::Function& function : cupti::functions) {
    std::printf("CBID_%s += %u,\n", function.name, function.id);
    if (function.per_thread_id != 0) std::printf("CBID_%s_pt(sz|ds) += %u,\n", function.name, function.per_thread_id);
  }
  for (const cupti::Error& error : cupti::lasting_errors) std::printf("%s += %d,\n", error.name, error.number);
}
