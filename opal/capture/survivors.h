// Turns a survey into targets, so that each rank of the node is accounted for.
#pragma once

#include "opal/capture/target.h"
#include "opal/node/survey.h"

namespace rankstack::capture {

// A request about a rank of the same job and node as `neighbour`.
node::Caller caller_for(const node::RollEntry& entry, const node::Identity& neighbour);

// Ranks that run but have sent no sample are read from outside. Those that have failed are left out, since each has its
// own record.
void add_survivors(node::Survey& survey, const node::Identity& neighbour, Targets& targets, safe::Deadline deadline);

}  // namespace rankstack::capture
