#include "opal/render/failure_text.h"

#include <fmt/format.h>

#include "mca/record/module_kind.h"
#include "opal/render/frame_text.h"
#include "opal/render/value_text.h"

namespace rankstack::render {

std::vector<ValuedFrame> valued_frames(const analysis::Sighting& failure) {
  std::vector<ValuedFrame> frames;
  if (failure.process->threads.empty()) return frames;
  for (const record::Frame& frame : failure.record->stacks[failure.process->threads[0].stack].frames) {
    if (frame.is_runtime || record::kind_of(*failure.record, frame) != record::ModuleKind::application) continue;
    for (size_t level = 0; level < frame.source.frames.size(); ++level) {
      if (const record::FrameValues* held = values_of(*failure.process, frame, level))
        frames.push_back({&frame.source.frames[level], held});
    }
  }
  return frames;
}

std::vector<std::string> failure_lines(const analysis::JobView& view) {
  constexpr size_t most_frames = 6;
  if (!view.failure) return {};
  const record::Process& process = *view.failure->process;
  std::vector<std::string> lines = excerpt_lines(process.excerpt);
  std::vector<ValuedFrame> frames = valued_frames(*view.failure);
  std::erase_if(frames, [](const ValuedFrame& each) { return record::is_system_header(each.source->file); });
  frames.resize(std::min(frames.size(), most_frames));
  for (const auto& [source, held] : frames) {
    lines.push_back("  " + describe(*source, held));
    for (const std::string& line : locals_lines(held)) lines.push_back("  " + line);
  }
  const std::optional<int> rank = process.own_rank();
  if (!lines.empty())
    lines.insert(lines.begin(), rank ? fmt::format("In rank {}", *rank) : fmt::format("In process {}", process.pid));
  return lines;
}

}  // namespace rankstack::render
