#include "opal/render/frame_text.h"

#include <fmt/format.h>

#include "opal/analysis/call_path.h"
#include "opal/analysis/module_kind.h"

namespace rankstack::render {
namespace {

using analysis::ModuleKind;
using safe::Escaped;

void write_source(Lines& lines, const record::Record& record, const record::Frame& frame) {
  if (frame.is_signal_return) return lines.detail(signal_return_line);
  dwarf::SourceLocation source = frame.source;
  if (!source.frames.empty()) {
    source.frames.back().function = analysis::outer_function(record, frame);
    // What the runtime inlined into itself matters only where it faulted.
    if (analysis::kind_of(record, frame) != ModuleKind::application && !frame.is_exact) {
      source.frames = {source.frames.back()};
    }
  }
  for (const std::string& line : source_lines(source, frame.offset)) lines.detail(Escaped{line});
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

std::string shortened(const std::string& name) {
  constexpr size_t longest = 240;
  return name.size() <= longest ? name : name.substr(0, longest - 3) + "...";
}

std::string describe(const dwarf::SourceFrame& frame) {
  std::string text = frame.function.empty() ? "??" : shortened(frame.function);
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
  const std::string name = lines.empty() ? shortened(source.symbol) : lines.back();
  if (!lines.empty()) lines.pop_back();
  if (!name.empty()) {
    lines.push_back(source.symbol.empty()
                        ? name + " at ??:0"
                        : fmt::format("{}+{:#x}", shortened(source.symbol), offset - source.symbol_start));
  }
  return lines;
}

void write_frames(Lines& lines, const record::Record& record, const record::Process& process,
                  const record::Stack& stack) {
  for (const record::Frame& frame : stack.frames) {
    if (frame.is_after_gap) lines.detail("... no unwind table here, so frames may be missing");
    Place place{.address = frame.offset};
    if (frame.module) {
      place = {
          frame.offset + process.load_biases.at(*frame.module), record.modules[*frame.module].path, {}, frame.offset};
    }
    lines.frame(frame.depth, place);
    write_source(lines, record, frame);
    lines.left_out(frame.left_out, frame.cycle);
  }
  if (stack.frames.empty()) {
    lines.line("No stack: ", Escaped{stack.stopped});
  } else if (!stack.stopped.empty()) {
    lines.stopped(stack.stopped);
  }
}

}  // namespace rankstack::render
