#include "util/cuda/fault_text.h"

#include <fmt/format.h>

#include "util/dwarf/demangle.h"

namespace rankstack::cuda {
namespace {

std::string brief(const std::string& name) { return name.size() > 160 ? dwarf::abridge(name) : name; }

std::string heading(const Fault& fault) {
  return fmt::format("{}{} on GPU {} ({}){}", fault.exception, fault.detail.empty() ? "" : " (" + fault.detail + ")",
                     fault.gpu, fault.gpu_name, fault.kernel.empty() ? "" : ", kernel " + brief(fault.kernel));
}

// The kernel has been named already.
std::string place_of(const dwarf::SourceFrame& frame, const Fault& fault) {
  const std::string line = frame.line != 0 ? fmt::format("{}:{}", frame.file, frame.line) : "";
  if (line.empty()) return frame.function.empty() ? "unknown code" : brief(frame.function);
  return frame.function.empty() || frame.function == fault.kernel ? line : brief(frame.function) + " at " + line;
}

std::string innermost_place(const Fault& fault) {
  if (fault.places.empty() || fault.places[0].frames.empty()) return {};
  const dwarf::SourceFrame& frame = fault.places[0].frames[0];
  const bool is_in_kernel = frame.function.empty() || frame.function == fault.kernel;
  if (is_in_kernel && frame.line == 0) return {};
  return (is_in_kernel ? " at " : " in ") + place_of(frame, fault);
}

}  // namespace

std::string name_thread(const Thread& thread) {
  return fmt::format("block ({}) thread ({})", fmt::join(thread.block, ","), fmt::join(thread.thread, ","));
}

std::string summarize(std::span<const Fault> faults) {
  const Fault& fault = faults[0];
  std::string text = heading(fault);
  if (fault.thread) {
    text += ", " + name_thread(*fault.thread) + (fault.thread->active_lanes > 1 ? " or another of its warp" : "");
  }
  const size_t others = faults.size() - 1;
  return text + innermost_place(fault) +
         (others == 0 ? "" : fmt::format("; and {} more fault{}", others, others == 1 ? "" : "s"));
}

std::vector<std::string> describe(const Fault& fault) {
  constexpr size_t most_calls = 4;
  std::vector<std::string> lines{heading(fault)};
  for (size_t depth = 0; depth < std::min(fault.places.size(), most_calls) || depth == 0; ++depth) {
    const auto frames =
        depth < fault.places.size() ? std::span(fault.places[depth].frames) : std::span<const dwarf::SourceFrame>();
    std::string& line = lines.emplace_back("  ");
    if (depth == 0) line += (fault.thread ? name_thread(*fault.thread) : "an exited warp") + innermost_place(fault);
    if (depth != 0) line += "called from " + (frames.empty() ? "unknown code" : place_of(frames[0], fault));
    for (size_t level = 1; level < frames.size(); ++level) {
      // Of a deep nest of templates, the two ends.
      if (level < 3 || level + 2 >= frames.size()) line += ", inlined in " + place_of(frames[level], fault);
      if (level == 3 && level + 2 < frames.size()) line += ", ...";
    }
  }
  if (fault.places.size() > most_calls)
    lines.push_back(fmt::format("  and {} more callers", fault.places.size() - most_calls));

  std::string& where = lines.emplace_back(fmt::format("  SM {}", fault.multiprocessor));
  if (const auto& thread = fault.thread) {
    where += fmt::format(", warp {}, lane {}", thread->warp, thread->lane);
    if (thread->active_lanes > 1) where += fmt::format(", the first of {} active lanes", thread->active_lanes);
  }
  if (fault.warps > 1) where += fmt::format("; {} warps failed there in all", fault.warps);
  if (fault.grid != 0) where += fmt::format("; grid {}", fault.grid);
  return lines;
}

}  // namespace rankstack::cuda
