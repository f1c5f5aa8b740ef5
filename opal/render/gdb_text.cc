#include "opal/render/gdb_text.h"

#include <fmt/format.h>

#include "opal/analysis/call_path.h"
#include "opal/render/frame_text.h"

namespace rankstack::render {
namespace {

using safe::Escaped;

void write_stack(Lines& lines, const record::Record& record, const record::Process& process,
                 const record::Stack& stack) {
  size_t number = 0;
  for (const record::Frame& frame : stack.frames) {
    std::vector<dwarf::SourceFrame> sources = frame.source.frames;
    if (sources.empty()) sources.emplace_back();
    sources.back().function = analysis::outer_function(record, frame);
    std::string address =
        fmt::format("{:#018x} in ", frame.offset + (frame.module ? process.load_biases.at(*frame.module) : 0));
    const std::string origin = frame.module ? " from " + record.modules[*frame.module].path : "";
    for (const dwarf::SourceFrame& source : sources) {
      std::string text =
          std::exchange(address, {}) + (source.function.empty() ? "??" : analysis::shortened(source.function)) + " ()";
      if (source.line != 0) text += fmt::format(" at {}:{}", source.file, source.line);
      if (source.line == 0) text += origin;
      lines.line(fmt::format("#{:<2} ", number++), Escaped{frame.is_signal_return ? signal_return_line : text});
    }
    for (const std::string& line : interpreted_lines(frame)) lines.detail(Escaped{line});
    lines.left_out(frame.left_out, frame.cycle);
  }
  if (!stack.stopped.empty()) lines.stopped(stack.stopped);
}

}  // namespace

std::string gdb_text(const record::Record& record, const record::Process& process) {
  return with_lines("", [&](Lines& lines) {
    for (size_t number = process.threads.size(); number > 0; --number) {
      const record::Thread& thread = process.threads[number - 1];
      lines.line("Thread ", number, " (LWP ", thread.id, " \"", Escaped{thread.name}, "\"):");
      write_stack(lines, record, process, record.stacks[thread.stack]);
    }
  });
}

}  // namespace rankstack::render
