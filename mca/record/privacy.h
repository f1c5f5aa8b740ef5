// Takes out of a record what opal_stacktrace_values keeps from a destination. Job logs get pasted in public.
#pragma once

#include <string_view>

#include "mca/record/record.h"

namespace rankstack::record {

enum class Audience : uint8_t { owner, anyone };

inline void withhold_values(Record& record, std::string_view policy, Audience audience) {
  if (policy == "all" || (policy == "private" && audience == Audience::owner)) return;
  for (Process& process : record.processes) {
    if (policy == "none") process.values.clear();
    for (FrameValues& frame : process.values) {
      for (auto* variables : {&frame.arguments, &frame.locals}) {
        for (values::Variable& variable : *variables) variable.private_value.clear();
      }
    }
  }
}

}  // namespace rankstack::record
