// The signal by which a running thread is asked for its stack. It is the one with which glibc changes the user of all
// threads: no program can block or take it, and glibc's own uses of it are passed on.
#pragma once

#include "util/safe/signals.h"

namespace rankstack::agent {

inline constexpr int private_signal = safe::setuid_signal;

// Returns whether the agent has it. glibc takes it back when the first thread is started.
bool take_private_signal();

// From now on it is left alone, since a process that has crashed stops its threads with it.
void give_up_private_signal();

}  // namespace rankstack::agent
