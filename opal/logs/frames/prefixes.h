// What launchers, terminals and CI systems put around a program's lines.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rankstack::logs {

// A line that is longer is not looked at.
inline constexpr size_t longest_line = 64 << 10;

// Without colour codes, control characters and the white space at its end, and with plain spaces.
std::string clean_line(std::string_view line);

// mpirun tags each write, so a line can hold pieces from several ranks.
struct Piece {
  std::string_view tag;  // such as "[1,0]<stderr>:"; empty if the line has none
  std::string_view text;
};

struct TaggedLine {
  std::string_view lead;  // before the first tag
  std::vector<Piece> pieces;
};

TaggedLine split_at_tags(std::string_view line);

// The part of a prefix that is the same on all lines of a process.
std::string stream_of(std::string_view prefix);

std::optional<int> rank_in(std::string_view prefix);

}  // namespace rankstack::logs
