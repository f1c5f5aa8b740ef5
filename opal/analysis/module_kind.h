// Tells the user's code from the libraries beneath it, whose frames a report keeps short.
#pragma once

#include <cstdint>

#include "mca/record/record.h"

namespace rankstack::analysis {

enum class ModuleKind : uint8_t { application, runtime, mpi };

ModuleKind kind_of(std::string_view path);
ModuleKind kind_of(const record::Record& record, const record::Frame& frame);

}  // namespace rankstack::analysis
