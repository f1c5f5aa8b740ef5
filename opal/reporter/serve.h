// The reporter's work, from the first request to the last answer.
#pragma once

#include "mca/base/settings.h"
#include "opal/node/intake.h"

namespace rankstack::reporter {

// Reports the failure of `first`, and of every rank that calls on `listener` meanwhile, with where the others are.
void report_failures(node::Caller first, safe::ScopedFd listener, const mca::Settings& settings);

// Writes the stack of a process that lives on.
void write_stack(node::Caller caller, const mca::Settings& settings);

}  // namespace rankstack::reporter
