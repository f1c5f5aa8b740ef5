// Decides which processes failed in the same way.
#pragma once

#include <fmt/format.h>

#include <string>

#include "mca/record/record.h"

namespace rankstack::analysis {

// Equal for ranks with the same signal or status and the same frames, wherever their modules were loaded and however
// deep a recursion went. A process that is no rank is like no other.
inline std::string failure_key(const record::Record& record, const record::Process& process) {
  const auto& frames = record.stacks[process.threads.front().stack].frames;
  if (!process.rank || process.is_child || frames.empty()) return fmt::format("process {}", process.pid);
  std::string key = fmt::format("{} {} {}", record::name_of(process.event.fate), process.event.signal.number,
                                process.event.status.value_or(0));
  for (const record::Frame& frame : frames) {
    if (frame.module) key += record.modules[*frame.module].path + record.modules[*frame.module].build_id;
    key += fmt::format("+{}|", frame.offset);
  }
  return key;
}

}  // namespace rankstack::analysis
