// The backtrace framework finds a thread's frames. A reporter half has the operations of struct
// rankstack_backtrace; an agent half has those below.
#pragma once

#include <rankstack/component.h>
#include <ucontext.h>

#include "mca/backtrace/safe/stack_trace.h"

namespace rankstack::mca {

// The component's query is called once at start-up, with no host, and loads whatever it will need.
struct InProcessUnwinder {
  // Adds the frames of the calling thread, from that of `context`, which is a signal's own or comes from
  // getcontext. On a smashed stack this may fault: the agent catches that and keeps the frames.
  void (*unwind)(ucontext_t& context, StackTrace& trace);
};

}  // namespace rankstack::mca
