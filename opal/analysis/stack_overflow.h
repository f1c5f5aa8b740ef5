// Recognises a stack overflow, from evidence only.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "mca/backtrace/safe/stack_trace.h"
#include "mca/record/signal.h"
#include "util/process/address_space.h"

namespace rankstack::analysis {

// The text of the Cause line, or nothing if this was no overflow. `stack_limit` is the process's RLIMIT_STACK.
std::string describe_stack_overflow(const record::Signal& signal, std::span<const mca::RawFrame> frames,
                                    const process::AddressSpace& space, std::optional<uint64_t> stack_limit);

}  // namespace rankstack::analysis
