#include "opal/logs/records/log_reader.h"

#include <utility>

#include "opal/logs/frames/stack_order.h"
#include "opal/logs/frames/value_lines.h"
#include "opal/logs/pattern.h"
#include "opal/render/frame_text.h"
#include "opal/render/safe/lines.h"
#include "opal/render/value_text.h"
#include "util/safe/strings.h"

namespace rankstack::logs {
namespace {

// gdb wraps a frame inside its arguments or before its place, and gfortran always puts the place on a line of its own.
// Open MPI 5 wraps its last message.
bool continues(std::string_view line, std::string_view before) {
  static const Pattern continuation(R"(^(?:\t+| {4}|\t {4})(?:at |from |[\w@]+=))");
  if (before.ends_with(" exited on") && line.starts_with("signal ")) return true;
  return before.find('#') != std::string_view::npos && before.size() < longest_line && continuation.find(line);
}

// Returns whether the text is one of the lines that rankstack puts below a frame.
bool read_detail(std::string_view text, FrameDetails& details) {
  static const Pattern left_out(
      R"(^\.\.\. (?P<count>\d+) (?:frames? left out|more frames repeat the (?P<cycle>\w+) above)$)");
  static const Pattern symbol(R"(^(?P<name>\S.*)\+0x[0-9a-f]+$)");
  const auto level = static_cast<uint32_t>(details.source.frames.size());
  if (level != 0 && safe::take_prefix(text, render::locals_label.substr(2))) {
    if (details.values.empty() || details.values.back().level != level - 1)
      details.values.push_back({.level = level - 1});
    if (const auto locals = parse_variables(text))
      std::ranges::copy(*locals, std::back_inserter(details.values.back().locals));
    return true;
  }
  const bool is_inlined = text.ends_with(" [inlined]");
  std::string place(is_inlined ? safe::first(text, text.rfind(' ')) : text);
  std::vector<values::Variable> arguments = take_arguments(place);
  const dwarf::SourceFrame source = parse_source(place);
  if (text == render::signal_return_line) {
    details.is_signal_return = true;
  } else if (const auto gap = left_out.find(text)) {
    details.left_out = safe::parse_number<uint32_t>((*gap)["count"]).value_or(0);
    details.cycle = (*gap)["cycle"].empty() ? 0 : safe::parse_number<uint32_t>((*gap)["cycle"]).value_or(1);
  } else if (is_inlined || !source.file.empty()) {
    details.source.frames.push_back(source);
    if (!arguments.empty()) details.values.push_back({.level = level, .arguments = std::move(arguments)});
  } else if (const auto named = symbol.find(text)) {
    details.source.symbol = (*named)["name"];
  } else {
    return false;
  }
  return true;
}

}  // namespace

dwarf::SourceFrame parse_source(std::string_view text) {
  static const Pattern pattern(R"(^(?P<function>.+?) at (?P<file>.+?):(?P<line>\d+)(?::(?P<column>\d+))?$)");
  const auto found = pattern.find(text);
  if (!found) return {.function = std::string(text)};
  const auto number = [&](const char* name) { return safe::parse_number<uint32_t>((*found)[name]).value_or(0); };
  return {std::string((*found)["function"]), std::string((*found)["file"]), {}, number("line"), number("column")};
}

void LogReader::feed(std::string_view chunk) {
  for (size_t end = 0; (end = chunk.find('\n')) != std::string_view::npos; chunk.remove_prefix(end + 1)) {
    add_line(unfinished_.append(chunk.substr(0, end)));
    unfinished_.clear();
  }
  if (unfinished_.size() <= longest_line) unfinished_ += chunk;
}

void LogReader::add_line(std::string_view raw) {
  std::string line = raw.size() <= longest_line ? clean_line(raw) : "";
  if (continues(line, held_)) {
    held_.append(" ").append(safe::trim(line));
  } else {
    take(std::exchange(held_, std::move(line)));
  }
}

bool LogReader::take_detail(std::string_view line) {
  // The prefix may have a run of spaces too, and frames of other ranks may have come between.
  constexpr int most_runs = 4;

  const std::vector<LogFrame>& frames = contents_.frames;
  size_t place = 0;
  for (int runs = 0; runs < most_runs && !frames.empty(); ++runs) {
    place = line.find_first_not_of(' ', line.find(render::detail_indent, place));
    if (place == std::string_view::npos || line_number_ - contents_.details.back().line_number > deepest_mixing) break;
    const std::string stream = stream_of(line.substr(0, place));
    for (size_t index = frames.size(); index-- > frames.size() - std::min(frames.size(), deepest_mixing);) {
      if (shares_stream(frames[index], stream)) {
        return !line.substr(place).starts_with('#') && read_detail(line.substr(place), contents_.details[index]);
      }
    }
  }
  return false;
}

void LogReader::take(const std::string& line) {
  ++line_number_;
  if (take_detail(line)) return;
  std::optional<Remark> remark = read_remark(line);
  // The kernel's line is both. A line of whereabouts may end like a frame of Chapel's.
  const bool may_be_frame = (!remark || remark->kind != Remark::Kind::whereabouts) && !quotes_the_program(line);
  if (remark) contents_.remarks.emplace_back(line_number_, std::move(*remark));
  if (auto frame = may_be_frame ? reader_.read(line) : std::nullopt) {
    contents_.frames.push_back(std::move(*frame));
    contents_.details.push_back({.line_number = line_number_});
  }
}

LogContents LogReader::finish() {
  add_line(std::exchange(unfinished_, {}));
  take(std::exchange(held_, {}));
  settle_labels(contents_.frames);
  return std::move(contents_);
}

}  // namespace rankstack::logs
