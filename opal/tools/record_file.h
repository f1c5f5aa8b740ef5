// Reads a file of records. A line that cannot be read costs only itself.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "mca/record/record.h"
#include "opal/tools/streams.h"

namespace rankstack::tools {

struct RecordFile {
  std::vector<record::Record> records;
  std::vector<std::string> messages;
};

// By its name, or by how it starts.
bool is_record_file(std::string_view name, std::string_view start);

// `start` has already been read from `input`. Throws std::runtime_error at a newer schema.
RecordFile read_record_file(const std::string& name, std::string_view start, Input& input);

}  // namespace rankstack::tools
