// Tells a rank from a process that it started, which inherits the agent and the rank's variables.
#pragma once

#include "opal/node/safe/request.h"

namespace rankstack::node {

bool is_child_of_rank(const Request& request);

}  // namespace rankstack::node
