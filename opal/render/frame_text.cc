#include "opal/render/frame_text.h"

#include <fmt/format.h>

#include <map>

#include "mca/record/module_kind.h"
#include "opal/analysis/call_path.h"
#include "opal/render/value_text.h"

namespace rankstack::render {
namespace {

using record::ModuleKind;
using safe::Escaped;

void write_source(Lines& lines, const record::Record& record, const record::Process& process,
                  const record::Frame& frame, bool shows_values) {
  if (frame.is_signal_return) return lines.detail(signal_return_line);
  dwarf::SourceLocation source = frame.source;
  if (!source.frames.empty()) {
    source.frames.back().function = analysis::outer_function(record, frame);
    // What the runtime inlined into itself matters only where it faulted.
    if (record::kind_of(record, frame) != ModuleKind::application && !frame.is_exact) {
      source.frames = {source.frames.back()};
    }
  }
  const std::vector<std::string> plain = source_lines(source, frame.offset);
  for (size_t index = 0; index < plain.size(); ++index) {
    const size_t level = index + frame.source.frames.size() - source.frames.size();
    const record::FrameValues* held =
        shows_values && index < source.frames.size() ? values_of(process, frame, level) : nullptr;
    const char* end =
        index + 1 < plain.size() ? " [inlined]" : (held != nullptr && source.frames[index].line == 0 ? " at ??:0" : "");
    lines.detail(Escaped{held != nullptr ? describe(source.frames[index], held) + end : plain[index]});
    for (const std::string& line : locals_lines(held)) lines.detail(Escaped{line});
  }
}

// The runtime's frames are only counted, but for the first that runs a frame of its language.
bool is_folded_into(const record::Frame& shown, const record::Frame& next) {
  if (!next.is_runtime || (!shown.is_runtime && shown.left_out != 0)) return false;
  return next.interpreted.empty() || !shown.interpreted.empty();
}

// A recursion with several calls has no cycle to be folded by. In a long stack, a function is shown only so often.
std::vector<bool> find_repeats(std::span<const record::Frame> frames) {
  constexpr size_t longest_whole = 32;
  constexpr int most_times = 4;
  std::map<std::pair<std::optional<size_t>, uint64_t>, int> times;
  std::vector<bool> is_repeat;
  for (const record::Frame& frame : frames) {
    const int time = ++times[{frame.module, frame.source.symbol.empty() ? frame.offset : frame.source.symbol_start}];
    is_repeat.push_back(frames.size() > longest_whole && time > most_times && !frame.is_runtime);
  }
  return is_repeat;
}

Place place_of(const record::Record& record, const record::Process& process, const record::Frame& frame) {
  if (!frame.module) return {.address = frame.offset};
  return {frame.offset + process.load_biases.at(*frame.module), record.modules[*frame.module].path, {}, frame.offset};
}

}  // namespace

std::string with_lines(std::string_view prefix, safe::FunctionRef<void(Lines&)> write) {
  for (size_t size = 1 << 16;; size *= 4) {
    std::vector<char> buffer(size);
    safe::Text text(buffer);
    Lines lines(text, prefix);
    write(lines);
    if (!text.overflowed()) return std::string(text.view());
  }
}

std::string describe(const dwarf::SourceFrame& frame, const record::FrameValues* held) {
  std::string text = with_arguments(frame.function.empty() ? "??" : frame.function, held);
  if (frame.line != 0) text += fmt::format(" at {}:{}", frame.file, frame.line);
  if (frame.line != 0 && frame.column != 0) text += fmt::format(":{}", frame.column);
  return text;
}

std::vector<std::string> source_lines(const dwarf::SourceLocation& source, uint64_t offset) {
  std::vector<std::string> lines;
  lines.reserve(source.frames.size());
  for (const dwarf::SourceFrame& frame : source.frames) {
    lines.push_back(describe(frame) + (&frame != &source.frames.back() ? " [inlined]" : ""));
  }
  if (!lines.empty() && source.frames.back().line != 0) return lines;
  const std::string name = lines.empty() ? analysis::shortened(source.symbol) : lines.back();
  if (!lines.empty()) lines.pop_back();
  if (!name.empty()) {
    lines.push_back(source.symbol.empty()
                        ? name + " at ??:0"
                        : fmt::format("{}+{:#x}", analysis::shortened(source.symbol), offset - source.symbol_start));
  }
  return lines;
}

std::vector<std::string> interpreted_lines(const record::Frame& frame) {
  std::vector<std::string> lines;
  for (const auto& [source, left_out, cycle] : frame.interpreted) {
    // A log's reader knows a frame's line by its place.
    lines.push_back(describe(source) + (source.line == 0 ? " at ??:0" : ""));
    if (left_out == 0) continue;
    lines.push_back(cycle == 0 ? fmt::format("... {} calls left out", left_out)
                               : fmt::format("... {} more calls repeat the {} above", left_out,
                                             cycle == 1 ? "one" : std::to_string(cycle)));
  }
  return lines;
}

void write_frames(Lines& lines, const record::Record& record, const record::Process& process,
                  const record::Stack& stack, Length length) {
  const auto& frames = stack.frames;
  const size_t first_folded = record::end_of_runtime_failure(record, stack);
  const std::vector<bool> is_repeat = length == Length::brief ? find_repeats(frames) : std::vector<bool>(frames.size());
  // The arguments with which libc has started the thread say nothing.
  size_t own_end = frames.size();
  while (own_end != 0 && (record::kind_of(record, frames[own_end - 1]) == ModuleKind::runtime ||
                          frames[own_end - 1].source.frames.empty()))
    --own_end;
  for (size_t index = 0; index < frames.size();) {
    const record::Frame& frame = frames[index];
    if (frame.is_after_gap) lines.detail("... no unwind table here, so frames may be missing");
    lines.frame(frame.depth, place_of(record, process, frame));
    if (frame.interpreted.empty() || index < first_folded)
      write_source(lines, record, process, frame, (index < own_end && !frame.is_runtime) || index == 0);
    size_t end = index + 1;
    while (end < frames.size() && (is_repeat[end] || (end >= first_folded && is_folded_into(frame, frames[end]))))
      ++end;
    for (const record::Frame& each : std::span(frames).subspan(index, end - index)) {
      for (const std::string& line : interpreted_lines(each)) lines.detail(Escaped{line});
    }
    const record::Frame& last = frames[end - 1];
    lines.left_out(last.depth + last.left_out - frame.depth, &last == &frame && !frame.is_runtime ? frame.cycle : 0);
    index = end;
  }
  if (stack.frames.empty()) {
    lines.line("No stack: ", Escaped{stack.stopped});
  } else if (!stack.stopped.empty()) {
    lines.stopped(stack.stopped);
  }
}

}  // namespace rankstack::render
