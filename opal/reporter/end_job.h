// Ends a hung job's ranks on this node, in a way that no rank can survive and no script can turn into a success.
#pragma once

#include "opal/node/roster.h"

namespace rankstack::reporter {

// The ranks are stopped for `last_words` first, so that other nodes can deliver their reports, and no rank fails at a
// connection to one that has gone.
void end_job(node::Roster& roster, safe::Duration last_words);

}  // namespace rankstack::reporter
