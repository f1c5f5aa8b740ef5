// Tells the user's code from the libraries beneath it, whose frames a report keeps short.
#pragma once

#include <cstdint>

#include "mca/record/record.h"

namespace rankstack::record {

enum class ModuleKind : uint8_t { application, runtime, mpi };

ModuleKind kind_of(std::string_view path);
ModuleKind kind_of(const Record& record, const Frame& frame);

// Code that was inlined from such a file is not the user's own.
bool is_system_header(std::string_view file);

// The frames of a language's runtime say something only where it is they that have failed: before this index.
size_t end_of_runtime_failure(const Record& record, const Stack& stack);

}  // namespace rankstack::record
