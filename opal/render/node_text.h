// Where the ranks of a node were, in a few lines: in a crash report, or alone when no rank has a report of its own.
#pragma once

#include <string>

#include "mca/record/record.h"
#include "opal/render/safe/lines.h"

namespace rankstack::render {

// Of the processes that did not fail by themselves, in at most `most_lines` and with `callers` frames of the program.
void write_bystanders(Lines& lines, const record::Record& record, size_t most_lines, size_t callers);

// At most 20 lines, under the prefix of the process `speaker`.
std::string node_summary(const record::Record& record, size_t speaker);

}  // namespace rankstack::render
