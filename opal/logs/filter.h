// Copies a log byte for byte, and adds lines below its frames. Where the chunks of its input end makes no
// difference, and its memory does not grow with the log.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "opal/logs/annotator.h"
#include "opal/logs/stretch.h"

namespace rankstack::logs {

class Filter {
 public:
  Filter(Annotator& annotator, std::function<void(std::string_view)> write)
      : annotator_(annotator), write_(std::move(write)) {}

  void feed(std::string_view chunk);
  // Whether output is held back for what may follow.
  bool is_holding() const { return written_ < end() || (stretch_ && stretch_->first_open_place()); }
  // Annotates and writes all that is held. Call it when the input pauses.
  void flush();
  void finish();

 private:
  uint64_t end() const { return start_ + buffer_.size(); }
  std::string_view text(uint64_t from, uint64_t to) const {
    return std::string_view(buffer_).substr(from - start_, to - from);
  }

  void scan(uint64_t to);
  void take_line(uint64_t line_end);
  void open_stretch();
  void close_stretch();
  void annotate();
  void write_up_to(uint64_t place);

  Annotator& annotator_;
  std::function<void(std::string_view)> write_;
  std::optional<Stretch> stretch_;
  // These are places in the log.
  std::string buffer_;
  uint64_t start_ = 0;  // of the buffer
  uint64_t written_ = 0;
  uint64_t scanned_ = 0;        // the start of a line, unless that line is too long
  uint64_t context_start_ = 0;  // what lies before has been in a stretch, or in too long a line
  bool is_in_long_line_ = false;
};

}  // namespace rankstack::logs
