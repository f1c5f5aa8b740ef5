// Runs the selected probes, each in a process of its own: as a job begins, for a record, and as a health check.
#pragma once

#include "mca/base/parameters.h"
#include "mca/probe/probe.h"
#include "opal/capture/target.h"

namespace rankstack::capture {

// Returns at once, and does nothing unless a built-in probe has something here to compare with later. Outside
// components are not loaded for a healthy job. `reporter` is the path of that program.
void begin_baseline(std::string_view job, const mca::Settings& settings, const std::string& reporter);

// The record's processes are in the order of `targets`. A probe that crashes or hangs gets a line that says so.
void add_findings(const Targets& targets, const mca::Parameters& parameters, safe::Deadline deadline,
                  record::Record& record);

struct CheckResult : record::ProbeResult {
  std::string unavailable;  // the reason
};

// Of the node and of this process. Here, a probe that crashes or hangs has found a fault.
std::vector<CheckResult> check_health(const mca::Parameters& parameters, safe::Deadline deadline);

}  // namespace rankstack::capture
