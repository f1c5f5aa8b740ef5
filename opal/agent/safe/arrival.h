// Makes sure of what the handler was called with. Code that the agent cannot see may have put it back with signal(),
// so that the kernel leaves the siginfo unfilled, or may call it with one argument, as the handler it stands in for.
#pragma once

#include <ucontext.h>

#include <csignal>

#include "util/safe/cpu.h"

namespace rankstack::agent {

struct Arrival {
  ucontext_t* context;     // of the signal; null if it cannot be found
  const siginfo_t* info;   // null unless the kernel has filled it in
  bool returns_to_kernel;  // false where another handler has called the agent's
};

// `at_call` is the handler's cpu::registers_at_call(), and `passed_context` its third argument.
Arrival examine_arrival(int signal, void* passed_context, const safe::cpu::Registers& at_call);

}  // namespace rankstack::agent
