// Any bytes as a GPU core dump, through its tables, its images and the words for each fault.
#include <stdexcept>

#include "util/cuda/fault_text.h"

using namespace rankstack;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {  // NOLINT: libFuzzer's name
  try {
    for (const cuda::Fault& fault : cuda::read_core_dump(std::as_bytes(std::span(data, size))).faults) {
      cuda::summarize({&fault, 1});
      cuda::describe(fault);
    }
  } catch (const std::runtime_error&) {
    return 0;
  }
  return 0;
}
