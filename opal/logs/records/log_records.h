// Turns what a log holds into records, like those that a job writes itself.
#pragma once

#include "mca/record/record.h"
#include "opal/logs/records/log_reader.h"

namespace rankstack::logs {

// What is known of a log from outside it.
struct Origin {
  std::string job;  // for stacks whose job the log does not name
  int64_t time_us = 0;
  std::optional<int> rank;  // from the name of a stacktrace.VPID.PID
};

// One for each process that the prefixes tell apart, with the ranks that its report speaks of. The order of the lines
// stands in for time.
std::vector<record::Record> make_records(const LogContents& contents, const Origin& origin);

}  // namespace rankstack::logs
