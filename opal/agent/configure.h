// Fills in what the agent will need at a crash.
#pragma once

#include "mca/base/parameters.h"
#include "opal/node/safe/courier.h"

namespace rankstack::agent {

// All of the configuration but the identity.
void configure(const mca::Parameters& parameters);

void make_reporter_environment(const mca::Settings& settings, node::ReporterEnvironment& environment);

}  // namespace rankstack::agent
