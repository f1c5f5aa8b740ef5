// Finds the C++ exception that has led to an abort. Only the process itself can, since what() may compute its answer.
#pragma once

#include "opal/node/safe/request.h"

namespace rankstack::agent {

// Does nothing unless the frames show that the runtime is terminating the program. This calls the program's code, so
// it needs a guard; what it has found by then stays.
void find_uncaught_exception(const mca::StackTrace& trace, node::Exception& found);

}  // namespace rankstack::agent
