// Reads a line of a record back, as far as the job view needs it.
#pragma once

#include <stdexcept>
#include <string_view>

#include "mca/record/record.h"

namespace rankstack::record {

inline constexpr int most_ranks = 1 << 24;

struct NewerSchema : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Throws NewerSchema, or std::invalid_argument with what is wrong. All indexes in the result are valid.
Record from_json_line(std::string_view line);

}  // namespace rankstack::record
