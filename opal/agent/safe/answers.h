// Sends a sample of this process to whoever has asked for one.
#pragma once

#include "opal/node/safe/request.h"

namespace rankstack::agent {

// For the agent's own thread, when the keeper has passed on a connection.
void answer_survey(int connection, node::Note question);

// For a process without that thread, in the handler of the private signal. `key` says where the snapshot waits.
void answer_summons(int key, const safe::cpu::Registers& registers);

}  // namespace rankstack::agent
