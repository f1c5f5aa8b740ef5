// Where the tests find real dumps and NVIDIA's tools.
#pragma once

#include "test/support/probes.h"

namespace rankstack::test {

inline const std::string nvcc = "/usr/local/cuda/bin/nvcc";

inline std::string real_dump(const std::string& name) {
  return source_folder() / "test/device/data/cuda-h100" / (name + ".nvcudmp");
}

// A prefix with cuda-gdb, nvdisasm and NVML's header; empty if there is none.
inline fs::path cuda_tools() {
  const char* prefix = getenv("RANKSTACK_TEST_CUDA_TOOLS");
  return prefix != nullptr ? prefix : "";
}

}  // namespace rankstack::test
