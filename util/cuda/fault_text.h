// A GPU's fault in words.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "util/cuda/core_dump.h"

namespace rankstack::cuda {

// One clause, with the exception, the GPU, the kernel, the thread and the line of the first. There must be one.
std::string summarize(std::span<const Fault> faults);

// A few lines, with the whole stack.
std::vector<std::string> describe(const Fault& fault);

// Such as "block (3,0,0) thread (5,0,0)".
std::string name_thread(const Thread& thread);

}  // namespace rankstack::cuda
