// Ways to do work in a process that goes on running, without the program noticing.
#pragma once

#include "util/safe/helper_process.h"
#include "util/safe/scoped_pages.h"
#include "util/safe/signals.h"

namespace rankstack::agent {

// A child that has called exec sends SIGCHLD, and the program's wait could reap it; so `work` runs in a grandchild.
// Signals are blocked meanwhile, or the program's handlers could run in the helpers.
inline void run_unnoticed(safe::FunctionRef<void()> work, safe::Deadline deadline) {
  constexpr size_t stack_size = 128 << 10;
  const safe::ScopedPages stacks(2 * stack_size);
  if (!stacks) return;
  const safe::SignalSet before = safe::set_signal_mask(safe::SignalSet::all());
  safe::run_in_helper([&] { safe::run_in_helper(work, stacks.bytes().first(stack_size), deadline.share(95)); },
                      stacks.bytes().last(stack_size), deadline);
  safe::set_signal_mask(before);
}

// The program's stack may be small or nearly used up. All signals must be blocked, since a handler would start
// again at the top of an alternate stack that is in use. Without memory, `work` is not done.
inline void run_on_own_stack(safe::FunctionRef<void()> work) {
  const safe::ScopedPages stack(256 << 10);
  const auto call = [](void* function) { (*static_cast<safe::FunctionRef<void()>*>(function))(); };
  if (stack) safe::cpu::call_on_stack(call, stack.bytes().data() + stack.bytes().size(), &work);
}

}  // namespace rankstack::agent
