// Accounts for every process that the keeper knows of: those that vanished, those that had a SIGTERM, and the rest.
#pragma once

#include "opal/capture/target.h"
#include "opal/node/roster.h"

namespace rankstack::reporter {

// Takes the samples out of the roster's terminations. With `is_loss`, the first rank to have vanished is the cause.
void call_roll(node::Roster& roster, bool is_loss, capture::Targets& targets);

}  // namespace rankstack::reporter
