// Runs work in a child that shares this process's memory but not its descriptors. Unlike fork, this runs no
// pthread_atfork hook, takes no lock and copies no page table; unlike vfork, the wait has a deadline.
#pragma once

#include <cstddef>
#include <span>

#include "util/safe/deadline.h"
#include "util/safe/function_ref.h"

namespace rankstack::safe {

enum class HelperEnd { finished, killed, timed_out, not_started };

// The child may exec. It is killed at the deadline, or when the calling thread ends. It has the caller's signal
// mask and handlers, and sends no SIGCHLD unless it has called exec.
HelperEnd run_in_helper(FunctionRef<void()> work, std::span<std::byte> stack, Deadline deadline);

// A daemon that such a process starts becomes its child, and its wait for all of its children then never ends.
bool adopts_orphans();

// For a helper, which may find itself a copy of a process that has used up a limit.
void raise_soft_limit(int resource);

}  // namespace rankstack::safe
