// A process's threads in the form of gdb's "thread apply all bt", which is what callers of gstack expect.
#pragma once

#include <string>

#include "mca/record/record.h"

namespace rankstack::render {

std::string gdb_text(const record::Record& record, const record::Process& process);

}  // namespace rankstack::render
