// Samples processes from outside, for those that have no agent to do it or that do not answer. Blocked threads are read
// through /proc and never woken; only a running one is stopped, by ptrace, while its stack is copied.
#pragma once

#include <span>

#include "opal/capture/target.h"

namespace rankstack::capture {

struct Outsider {
  int pid;              // in this pid namespace
  node::Caller caller;  // the request says who it is, and how it fares if it turns out to be running
  bool has_agent = false;
};

// Adds a target for each, with a remark in place of the stacks if they cannot be had.
void sample_from_outside(std::span<Outsider> outsiders, Targets& targets, safe::Deadline deadline);

}  // namespace rankstack::capture
