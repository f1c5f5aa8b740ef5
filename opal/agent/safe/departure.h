// Reports a rank that ends the job by a call: MPI_Abort, a fatal MPI error, or an exit without MPI_Finalize. The
// call then goes on, so unlike at a crash no thread is stopped.
#pragma once

#include <ucontext.h>

#include "mca/record/event.h"

namespace rankstack::agent {

// `context` comes from getcontext, in a function that has not yet returned. Only the first call reports.
void report_departure(const record::Event& event, ucontext_t& context);

}  // namespace rankstack::agent
