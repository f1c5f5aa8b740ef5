// The text report of a process, rendered from the record.
#pragma once

#include <span>
#include <string>

#include "mca/record/record.h"

namespace rankstack::render {

// The report of the first process. It also stands for the others, which are ranks that failed with the same stack.
std::string crash_text(const record::Record& record, std::span<const size_t> processes);

// Only the frames of the process's first thread, with no prefix.
std::string stack_text(const record::Record& record, const record::Process& process);

}  // namespace rankstack::render
