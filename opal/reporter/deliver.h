// Hands a record and its reports to the sink. What the sink cannot take goes to stderr, after one message.
#pragma once

#include <optional>

#include "mca/base/parameters.h"
#include "mca/record/record.h"
#include "opal/capture/target.h"

namespace rankstack::reporter {

// A record that is ready to be delivered.
struct Capture {
  capture::Targets targets;
  record::Record record;
};

// The record's processes are in the order of `targets`. Each that failed by itself gets a report; if none did, a sink
// that ranks share gets one summary. `other_nodes` is for the one node that gives the verdict on a hang.
void deliver(const record::Record& record, const capture::Targets& targets, const mca::Parameters& parameters,
             safe::Deadline deadline, std::optional<std::vector<record::Record>> other_nodes = std::nullopt);

// A line that has been added to a file of records, and can be taken out again.
struct Draft {
  std::string path;
  std::string line;
};

// Nothing unless the sink is `file`, and it worked.
std::optional<Draft> deliver_draft(const record::Record& record, const capture::Targets& targets,
                                   const mca::Parameters& parameters, safe::Deadline deadline);
void take_back(const Draft& draft);

}  // namespace rankstack::reporter
