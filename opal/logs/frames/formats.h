// The formats in which programs print a frame, as one table.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "opal/logs/frames/log_frame.h"

namespace rankstack::logs {

enum class Wanted : uint8_t {
  addresses,  // only the formats that lines can be added to
  all,
};

struct Match {
  LogFrame frame;  // without its prefix
  size_t start;    // in the line
};

// `line` has no line end and no colour codes.
std::optional<Match> match_frame(std::string_view line, Wanted wanted);

// The start of the first line of `text` that may have a frame with an address, or npos. This is the
// only code that sees most of a log.
size_t find_possible_frame(std::string_view text);

}  // namespace rankstack::logs
