#include "opal/logs/stretch.h"

#include <ranges>

#include "opal/logs/frames/stack_order.h"
#include "opal/logs/frames/value_lines.h"
#include "opal/logs/pattern.h"
#include "opal/render/safe/lines.h"

namespace rankstack::logs {
namespace {

constexpr size_t longest_gap = 32;
constexpr size_t most_bytes = 1 << 20;

}  // namespace

// Lines of an earlier run of this filter, or of rankstack's own report.
bool Stretch::note_annotation(std::string_view line) {
  static const Pattern annotation(
      R"(     (?:\S.*(?P<line> at \S.*:\d+| \[inlined\])|(?P<signal><signal handler called>)|\S.*\+0x[0-9a-f]+)$)");
  if (line.find(render::detail_indent) == std::string_view::npos) return false;
  // The prefix may have a run of spaces too.
  constexpr int most_runs = 8;
  auto found = annotation.find(line);
  for (int runs = 0; found && runs < most_runs; ++runs, found = annotation.find(line, found->start + 1)) {
    const bool has_lines = !(*found)["line"].empty() || !(*found)["signal"].empty();
    if (mark_annotated(line.substr(0, found->start), has_lines ? Annotated::lines : Annotated::symbol)) return true;
  }
  return false;
}

// Marks the latest frame with this prefix, if there is one.
bool Stretch::mark_annotated(std::string_view prefix, Annotated kind) {
  const std::string stream = stream_of(prefix);
  for (size_t index = frames_.size(); index-- > frames_.size() - std::min(frames_.size(), deepest_mixing);) {
    const LogFrame& frame = frames_[index];
    const bool has_same_indent = prefix.ends_with(' ') == (frame.prefix + frame.number_or_label).ends_with(' ') ||
                                 prefix.ends_with(' ') == frame.prefix.ends_with(' ');
    if (!has_same_indent || !shares_stream(frame, stream)) {
      continue;
    }
    existing_[index] = std::max(existing_[index], kind);
    return true;
  }
  return false;
}

// rankstack's own reports list them after the frames.
void Stretch::note_build_id(std::string_view line) {
  static const Pattern listed(R"(Build ID: (?P<id>[0-9a-f]+) (?P<module>.+)$)");
  const auto found = line.find("Build ID: ") != std::string_view::npos ? listed.find(line) : std::nullopt;
  if (!found) return;
  const std::string stream = stream_of(line.substr(0, found->start));
  for (LogFrame& frame : frames_ | std::views::drop(frames_.size() - std::min(frames_.size(), 16 * deepest_mixing))) {
    if (frame.build_id.empty() && frame.stream == stream && frame.module == (*found)["module"]) {
      frame.build_id = (*found)["id"];
    }
  }
}

void Stretch::add_line(std::string_view line, uint64_t end) {
  const std::string clean = clean_line(line);
  // They do not count towards the end of the stretch, so that a second run sees the stretches of the first.
  if (note_annotation(clean)) return;
  bytes_ += line.size();
  auto frame = quotes_the_program(clean) ? std::nullopt : reader_.read(clean);
  // Other output has bare addresses in brackets too, but after words of its own.
  const bool is_after_words =
      frame && !frame->prefix.empty() && !frame->prefix.ends_with("] ") && !frame->prefix.ends_with(": ");
  if (!frame || (!has_frames() && is_after_words && frame->module.empty() && !frame->number && clean.ends_with(']') &&
                 !frame->offset)) {
    note_build_id(clean);
    lines_since_frame_ += has_frames() ? 1 : 0;
    return;
  }
  lines_since_frame_ = 0;
  frames_.push_back(std::move(*frame));
  existing_.push_back(Annotated::nothing);
  std::string_view line_end = line.ends_with('\n') ? "\n" : "";
  if (line.ends_with("\r\n")) line_end = "\r\n";
  places_.push_back({end, line_end});
}

bool Stretch::is_over() const {
  return (!has_frames() && !reader_.is_in_mail()) || lines_since_frame_ >= longest_gap || bytes_ >= most_bytes;
}

std::optional<uint64_t> Stretch::first_open_place() const {
  return annotated_count_ < places_.size() ? std::optional(places_[annotated_count_].end) : std::nullopt;
}

std::vector<Stretch::Insertion> Stretch::annotate(Annotator& annotator) {
  std::vector<Insertion> insertions;
  if (!first_open_place()) return insertions;
  const std::vector<Annotation> annotations = annotator.annotate(frames_, existing_);
  for (; annotated_count_ < frames_.size(); ++annotated_count_) {
    const auto& [prefix, lines] = annotations[annotated_count_];
    const auto [end, line_end] = places_[annotated_count_];
    existing_[annotated_count_] = Annotated::lines;
    if (lines.empty()) continue;
    std::string text = line_end.empty() ? "\n" : "";
    for (const std::string& line : lines) {
      text.append(prefix).append(render::detail_indent);
      safe::append_escaped(line, [&](std::string_view piece) { text += piece; });
      text += line_end.empty() ? "\n" : line_end;
    }
    insertions.push_back({end, std::move(text)});
  }
  return insertions;
}

}  // namespace rankstack::logs
