// Turns the frames that a log has of one thread into a stack of the record.
#pragma once

#include "mca/record/record.h"
#include "opal/logs/records/log_reader.h"

namespace rankstack::logs {

// `frames` are indexes, in the log's order. With `has_handler`, the stack was printed from inside a signal handler,
// whose frames are dropped. Modules are added to `record`.
record::Stack make_stack(const LogContents& contents, std::span<const size_t> frames, bool has_handler,
                         record::Record& record);

// From the text of a line of whereabouts, such as "MPI_Barrier, called from main at main.c:31".
record::Stack make_stack(std::string_view whereabouts, record::Record& record);

}  // namespace rankstack::logs
