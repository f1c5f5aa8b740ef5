// What the tracker needs of CUPTI's and the driver's binary interface, so that no toolkit is needed to build it. A test
// compares it with NVIDIA's headers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace rankstack::mca::probe_cuda::cupti {

inline constexpr int driver_domain = 1;

struct CallbackData {
  int is_exit;
  const char* function;
  const std::byte* arguments;
  const int* result;
  const char* kernel;
  uint64_t context;
  uint32_t context_id;
  uint64_t* kept_until_exit;
};

using Callback = void (*)(void* own, int domain, uint32_t id, const CallbackData* call);
using Subscribe = int (*)(void** subscriber, Callback callback, void* own);
using EnableCallback = int (*)(uint32_t enable, void* subscriber, int domain, uint32_t id);
using GetCallbackName = int (*)(int domain, uint32_t id, const char** name);

inline constexpr uint64_t legacy_stream = 1;
inline constexpr uint64_t per_thread_stream = 2;
// In the structure that the first argument of cuLaunchKernelEx points to.
inline constexpr int stream_in_configuration = 32;

enum class Role : uint8_t {
  launches,
  launches_configured,
  launches_graph,
  begins_capture,
  ends_capture,
  waits_for_context,
  waits_for_stream,
  resets,
};

struct Function {
  const char* name;
  uint32_t id;
  uint32_t per_thread_id;  // of its twin for which the null stream is the thread's own; 0 if it has none
  Role role;
  int stream = -1;  // its place in the arguments
};

inline constexpr std::array functions{
    Function{"cuLaunchKernel", 307, 442, Role::launches, 40},
    Function{"cuLaunchCooperativeKernel", 477, 478, Role::launches, 40},
    Function{"cuLaunchKernelEx", 652, 653, Role::launches_configured},
    Function{"cuGraphLaunch", 514, 515, Role::launches_graph, 8},
    Function{"cuStreamBeginCapture", 495, 496, Role::begins_capture, 0},
    Function{"cuStreamBeginCapture_v2", 539, 540, Role::begins_capture, 0},
    Function{"cuStreamBeginCaptureToGraph", 720, 721, Role::begins_capture, 0},
    Function{"cuStreamEndCapture", 497, 498, Role::ends_capture, 0},
    Function{"cuCtxSynchronize", 17, 0, Role::waits_for_context},
    Function{"cuCtxSynchronize_v2", 800, 0, Role::waits_for_context},
    Function{"cuStreamSynchronize", 126, 440, Role::waits_for_stream, 0},
    Function{"cuStreamQuery", 125, 439, Role::waits_for_stream, 0},
    Function{"cuMemcpyDtoH_v2", 278, 398, Role::waits_for_stream},
    Function{"cuDevicePrimaryCtxReset", 389, 0, Role::resets},
    Function{"cuDevicePrimaryCtxReset_v2", 545, 0, Role::resets},
    Function{"cuCtxDestroy", 11, 0, Role::resets},
    Function{"cuCtxDestroy_v2", 322, 0, Role::resets},
};

// Others that return the GPU's error. Those that the runtime calls for every launch are left out, for their cost.
inline constexpr std::array<std::string_view, 10> watched_families{
    "cuMem",         "cuEvent",      "cuStreamWait",  "cuStreamCreate", "cuStreamDestroy",
    "cuGraphUpload", "cuModuleLoad", "cuLibraryLoad", "cuLaunchHost",   "cuGraphInstantiate"};

struct Error {
  int number;
  const char* name;
};

// Those that come from the GPU, and leave the context useless.
inline constexpr std::array lasting_errors{
    Error{214, "CUDA_ERROR_ECC_UNCORRECTABLE"},
    Error{220, "CUDA_ERROR_NVLINK_UNCORRECTABLE"},
    Error{226, "CUDA_ERROR_CONTAINED"},
    Error{700, "CUDA_ERROR_ILLEGAL_ADDRESS"},
    Error{702, "CUDA_ERROR_LAUNCH_TIMEOUT"},
    Error{710, "CUDA_ERROR_ASSERT"},
    Error{714, "CUDA_ERROR_HARDWARE_STACK_ERROR"},
    Error{715, "CUDA_ERROR_ILLEGAL_INSTRUCTION"},
    Error{716, "CUDA_ERROR_MISALIGNED_ADDRESS"},
    Error{717, "CUDA_ERROR_INVALID_ADDRESS_SPACE"},
    Error{718, "CUDA_ERROR_INVALID_PC"},
    Error{719, "CUDA_ERROR_LAUNCH_FAILED"},
    Error{721, "CUDA_ERROR_TENSOR_MEMORY_LEAK"},
};

}  // namespace rankstack::mca::probe_cuda::cupti
