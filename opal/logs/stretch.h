// A stretch of log in which frames follow each other closely. Its frames are annotated together, since the frame
// that faulted comes first and the evidence of a rebuilt binary only later.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "opal/logs/annotator.h"
#include "opal/logs/frames/frame_reader.h"

namespace rankstack::logs {

class Stretch {
 public:
  // A line before the first frame.
  void add_context(std::string_view line) { reader_.read(clean_line(line)); }
  // `line` has its line end, if it has one, and `end` is the place in the log just after it.
  void add_line(std::string_view line, uint64_t end);

  // Whether no frame has come for a while, or it has grown too large to hold.
  bool is_over() const;

  struct Insertion {
    uint64_t place;
    std::string text;
  };
  // Where the first frame that is still to be annotated ends; the log can be passed on up to there.
  std::optional<uint64_t> first_open_place() const;
  // For the frames that came since the last call. The earlier ones stay as evidence.
  std::vector<Insertion> annotate(Annotator& annotator);

 private:
  struct Where {
    uint64_t end;
    std::string_view line_end;  // empty for a last line without one
  };

  bool has_frames() const { return !frames_.empty(); }
  bool note_annotation(std::string_view line);
  bool mark_annotated(std::string_view prefix, Annotated kind);
  void note_build_id(std::string_view line);

  FrameReader reader_{Wanted::addresses};
  std::vector<LogFrame> frames_;
  std::vector<Where> places_;
  std::vector<Annotated> existing_;
  size_t annotated_count_ = 0;
  size_t lines_since_frame_ = 0;
  size_t bytes_ = 0;
};

}  // namespace rankstack::logs
