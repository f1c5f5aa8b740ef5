// Tells the user's code from the libraries beneath it, whose frames a report keeps short.
#pragma once

#include <cstdint>

#include "mca/record/record.h"

namespace rankstack::analysis {

enum class ModuleKind : uint8_t { application, runtime, mpi };

ModuleKind kind_of(std::string_view path);
ModuleKind kind_of(const record::Record& record, const record::Frame& frame);

// Code that was inlined from such a file is not the user's own.
bool is_system_header(std::string_view file);

// The frames of a language's runtime say something only where it is they that have failed: before this index.
size_t end_of_runtime_failure(const record::Record& record, const record::Stack& stack);

}  // namespace rankstack::analysis
