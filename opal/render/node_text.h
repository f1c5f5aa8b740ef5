// Where the ranks of a node were, in a few lines: in a crash report, or alone when no rank has a report of its own.
#pragma once

#include <string>

#include "mca/record/record.h"
#include "opal/render/safe/lines.h"

namespace rankstack::render {

// Of the processes that did not fail by themselves, in at most `most_lines` and with `callers` frames of the program.
void write_bystanders(Lines& lines, const record::Record& record, size_t most_lines, size_t callers);

// The MPI calls that the node's ranks are in, in at most `most_lines`.
void write_calls(Lines& lines, const record::Record& record, size_t most_lines);

// At most 20 lines, or 30 with MPI calls, under the prefix of the process `speaker`. With `job`, which has the records
// of all nodes that are at hand, it gives their verdict on a hang.
std::string node_summary(const record::Record& record, size_t speaker, std::span<const record::Record> job);

// One line, for a job that the watchdog ends while its report goes elsewhere.
std::string notice_of_abort(std::span<const record::Record> job);

}  // namespace rankstack::render
