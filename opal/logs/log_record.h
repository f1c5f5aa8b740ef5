// Reads the stacks of a log into the record, with the names and lines that the log itself has.
#pragma once

#include <istream>

#include "mca/record/record.h"

namespace rankstack::logs {

// Each process of the record is one that the log's prefixes tell apart, and has a thread for each of its stacks.
record::Record read_record(std::istream& log);

}  // namespace rankstack::logs
