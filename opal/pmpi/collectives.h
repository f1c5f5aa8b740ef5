// Tracks the calls on a communicator, a window or a file that are not messages.
#pragma once

#include "opal/pmpi/arguments.h"
#include "opal/pmpi/safe/books.h"
#include "util/safe/function_ref.h"

namespace rankstack::pmpi {

int track_scope_call(Caller& caller, const Arguments& arguments, safe::FunctionRef<int()> call);

// For the calls that only name or free something, or commit a datatype. They count even within another call.
int follow_handles(const Arguments& arguments, safe::FunctionRef<int()> call);

}  // namespace rankstack::pmpi
