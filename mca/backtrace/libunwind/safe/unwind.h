// Unwinds with libunwind, through entry points that were looked up at start-up.
#pragma once

#define UNW_LOCAL_ONLY
#include <libunwind.h>

#include "mca/backtrace/backtrace.h"

namespace rankstack::mca::backtrace_libunwind {

struct Library {
  decltype(&unw_init_local2) init;
  decltype(&unw_step) step;
  decltype(&unw_get_reg) get_register;
};

extern Library library;

void unwind(ucontext_t& context, StackTrace& trace);

}  // namespace rankstack::mca::backtrace_libunwind
