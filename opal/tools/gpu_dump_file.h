// Reads a GPU core dump as a record of one process, whose threads are the warps that failed.
#pragma once

#include "opal/tools/record_file.h"

namespace rankstack::tools {

// `start` has been read from `input`, which reads `fd`. A dump that is cut or corrupt gives only a message.
RecordFile read_gpu_dump_file(const std::string& name, int fd, std::string_view start, Input& input, int64_t time_us);

}  // namespace rankstack::tools
