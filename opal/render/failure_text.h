// The part of the job view that says what the first process to fail was working on.
#pragma once

#include "opal/analysis/job_view.h"

namespace rankstack::render {

// A frame of the program's own that has values.
struct ValuedFrame {
  const dwarf::SourceFrame* source;
  const record::FrameValues* held;
};

// Innermost first.
std::vector<ValuedFrame> valued_frames(const analysis::Sighting& failure);

// Such as "Rank 2", with the source lines and the innermost values below it; empty if there are none.
std::vector<std::string> failure_lines(const analysis::JobView& view);

}  // namespace rankstack::render
