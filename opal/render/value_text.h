// A failed thread's values and source lines, as text. The crash report and the views share these lines.
#pragma once

#include <string>
#include <vector>

#include "mca/record/record.h"

namespace rankstack::render {

inline constexpr std::string_view locals_label = "  locals: ";

// Null if that frame has none.
const record::FrameValues* values_of(const record::Process& process, const record::Frame& frame, size_t level);

// Such as "Grid::at (this=0x0, row=3)". Without arguments it is only the name.
std::string with_arguments(const std::string& function, const record::FrameValues* held);

std::vector<std::string> locals_lines(const record::FrameValues* held);
std::vector<std::string> excerpt_lines(const record::Excerpt& excerpt);

}  // namespace rankstack::render
