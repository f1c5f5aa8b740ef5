// The stack of a thread that goes on running, for the C interface.
#pragma once

#include <ucontext.h>

#include <string_view>

#include "mca/backtrace/safe/stack_trace.h"
#include "util/safe/function_ref.h"

namespace rankstack::agent {

// `context` comes from getcontext, in a function that has not yet returned.
void unwind_live(ucontext_t& context, mca::StackTrace& trace);

// Hands `write` the frames in glibc's form, and returns whether it took them. Uses little of the stack.
bool print_live_stack(ucontext_t& context, std::string_view prefix, uint32_t strip,
                      safe::FunctionRef<bool(std::string_view text)> write);

}  // namespace rankstack::agent
