// Picks out of a log all that goes into a record: its frames, the lines that stand below them, and the remarks.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "mca/record/values.h"
#include "opal/logs/frames/frame_reader.h"
#include "opal/logs/records/remarks.h"
#include "util/dwarf/source_location.h"

namespace rankstack::logs {

// What rankstack has written below a frame.
struct FrameDetails {
  size_t line_number = 0;
  dwarf::SourceLocation source;
  std::vector<record::FrameValues> values{};
  bool is_signal_return = false;
  uint32_t left_out = 0;
  uint32_t cycle = 0;
};

struct LogContents {
  std::vector<LogFrame> frames;
  std::vector<FrameDetails> details;               // one for each frame
  std::vector<std::pair<size_t, Remark>> remarks;  // with their line numbers
};

// Reads "FUNCTION at FILE:LINE:COLUMN", or as much of that as is there.
dwarf::SourceFrame parse_source(std::string_view text);

class LogReader {
 public:
  // Where a chunk ends makes no difference.
  void feed(std::string_view chunk);
  LogContents finish();

 private:
  void add_line(std::string_view raw);
  void take(const std::string& line);
  bool take_detail(std::string_view line);

  FrameReader reader_{Wanted::all};
  LogContents contents_;
  std::string unfinished_;
  std::string held_;  // the last line, which the next may continue
  size_t line_number_ = 0;
};

}  // namespace rankstack::logs
