// The record as JSON, and the parts of it that pass between the reporter's processes.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mca/record/record.h"

namespace rankstack::record {

// With its newline.
std::string to_json_line(const Record& record);

// The unpacking functions throw if the bytes did not come from the packing one.
std::string pack(const dwarf::Symbolized& symbolized);
dwarf::Symbolized unpack_symbolized(std::string_view bytes);

std::string pack(std::span<const Findings> findings);
std::vector<Findings> unpack_findings(std::string_view bytes);

}  // namespace rankstack::record
