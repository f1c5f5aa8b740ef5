#include "opal/logs/filter.h"

#include <algorithm>

#include "opal/logs/frames/formats.h"

namespace rankstack::logs {
namespace {

// The header of a report, or the start of a wrapped frame, lies within this many bytes before the first frame.
constexpr uint64_t context_size = 2048;
constexpr size_t npos = std::string_view::npos;

}  // namespace

void Filter::feed(std::string_view chunk) {
  buffer_ += chunk;
  if (const size_t last = chunk.rfind('\n'); last != npos) scan(end() - chunk.size() + last + 1);
  if (is_in_long_line_ || end() - scanned_ > longest_line) {
    close_stretch();
    is_in_long_line_ = true;
    context_start_ = scanned_ = end();
  }
  write_up_to(stretch_ ? stretch_->first_open_place().value_or(scanned_) : scanned_);

  const uint64_t keep = std::max(start_, std::min(written_, scanned_ - std::min(scanned_, context_size + 1)));
  buffer_.erase(0, keep - start_);
  start_ = keep;
}

// `to` is the end of a line.
void Filter::scan(uint64_t to) {
  while (scanned_ < to) {
    std::string_view rest = text(scanned_, to);
    if (!stretch_ && !is_in_long_line_) {
      const size_t found = find_possible_frame(rest);
      scanned_ += found == npos ? rest.size() : found;
      if (found == npos) return;
      rest = text(scanned_, to);
    }
    take_line(scanned_ + std::min(rest.find('\n'), rest.size() - 1) + 1);
  }
}

void Filter::take_line(uint64_t line_end) {
  const std::string_view line = text(scanned_, line_end);
  if (std::exchange(is_in_long_line_, false) || line.size() - (line.ends_with('\n') ? 1 : 0) > longest_line) {
    close_stretch();
    context_start_ = scanned_ = line_end;
    return;
  }
  if (!stretch_ && (line.starts_with('>') || match_frame(clean_line(line), Wanted::addresses))) open_stretch();
  scanned_ = line_end;
  if (!stretch_) return;
  stretch_->add_line(line, line_end);
  if (stretch_->is_over()) close_stretch();
}

// The lines before the frame were passed over unread.
void Filter::open_stretch() {
  stretch_.emplace();
  uint64_t from = context_start_;
  if (scanned_ - from > context_size) {
    from = scanned_ - context_size - 1;
    from += text(from, scanned_).find('\n') + 1;
  }
  for (std::string_view rest = text(from, scanned_); !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n') + 1);
    stretch_->add_context(line);
    rest.remove_prefix(line.size());
  }
}

void Filter::close_stretch() {
  if (!stretch_) return;
  annotate();
  stretch_.reset();
  context_start_ = scanned_;
}

void Filter::annotate() {
  if (!stretch_) return;
  // Many small writes would cost more than the copy.
  std::string joined;
  for (const auto& [place, insertion] : stretch_->annotate(annotator_)) {
    if (place > written_) joined += text(std::exchange(written_, place), place);
    joined += insertion;
  }
  if (!joined.empty()) write_(joined);
}

void Filter::write_up_to(uint64_t place) {
  if (place > written_) write_(text(std::exchange(written_, place), place));
}

void Filter::flush() {
  annotate();
  write_up_to(end());
}

void Filter::finish() {
  scan(end());
  flush();
}

}  // namespace rankstack::logs
