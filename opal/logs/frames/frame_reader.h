// Finds the frame in each line of a log, with its prefix and its number. It remembers what it needs from earlier
// lines: Open MPI writes a frame's prefix, its number and the frame apart, and mail wraps long lines.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "opal/logs/frames/formats.h"
#include "opal/logs/frames/prefixes.h"

namespace rankstack::logs {

class FrameReader {
 public:
  explicit FrameReader(Wanted wanted) : wanted_(wanted) {}

  // `line` is clean.
  std::optional<LogFrame> read(std::string_view line);
  // Whether the next line may be the rest of a frame.
  bool is_in_mail() const { return !quoted_.empty(); }

 private:
  // What a tag's process has written since its last newline.
  struct Unfinished {
    std::string text;
    std::deque<int> numbers;  // of Open MPI frames that are still to come, from processes that share the tag
    std::set<int> possible;   // all that have been among those since there were none
  };

  std::optional<std::string> unwrap(std::string_view line);
  void read_open_mpi_lead(std::string_view lead, Unfinished& unfinished, LogFrame& frame);
  void note_header(std::string_view text);

  Wanted wanted_;
  bool has_seen_open_mpi_ = false;
  bool has_seen_ucx_signal_ = false;
  std::map<std::string, Unfinished, std::less<>> unfinished_;
  std::vector<std::string> quoted_;                          // the lines of mail just before, without their quote marks
  std::map<std::string, int, std::less<>> faulting_number_;  // by "[HOST:PID] "
};

}  // namespace rankstack::logs
