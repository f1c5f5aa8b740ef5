// The text report of a process, rendered from the record.
#pragma once

#include <string>
#include <vector>

#include "mca/record/record.h"

namespace rankstack::render {

// `alike` are all the ranks that failed with this stack, if the report stands for more than one.
std::string crash_text(const record::Record& record, const record::Process& process,
                       const std::vector<int>& alike = {});

// Only the frames of the process's first thread, with no prefix.
std::string stack_text(const record::Record& record, const record::Process& process);

}  // namespace rankstack::render
