// Makes a process that a rank has started fit to write a report.
#pragma once

#include "mca/base/settings.h"
#include "opal/node/safe/request.h"

namespace rankstack::reporter {

// The launcher's SIGTERM to the rank's process group must not cut the report short.
void ignore_signals();

void prepare_to_report(const node::Identity& identity, const mca::Settings& settings);

}  // namespace rankstack::reporter
