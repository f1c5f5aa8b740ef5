// Frames with their functions and lines, as text.
#pragma once

#include <string>
#include <vector>

#include "mca/record/record.h"
#include "opal/render/safe/lines.h"

namespace rankstack::render {

// What `write` writes, however long it is.
std::string with_lines(std::string_view prefix, safe::FunctionRef<void(Lines&)> write);

// Such as "Grid::at(int) at src/grid.cc:12:5", or with values "Grid::at (row=3) at src/grid.cc:12:5".
std::string describe(const dwarf::SourceFrame& frame, const record::FrameValues* held = nullptr);

inline constexpr const char* signal_return_line = "<signal handler called>";

// What stands below a frame at `offset` in its module: its functions and lines, or else its symbol.
std::vector<std::string> source_lines(const dwarf::SourceLocation& source, uint64_t offset);

// The frames of an interpreted language that the frame runs.
std::vector<std::string> interpreted_lines(const record::Frame& frame);

enum class Length : uint8_t { whole, brief };

void write_frames(Lines& lines, const record::Record& record, const record::Process& process,
                  const record::Stack& stack, Length length);

}  // namespace rankstack::render
