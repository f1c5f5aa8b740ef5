// The report that a dying process writes by itself when the reporter has not.
#pragma once

#include <string_view>

#include "opal/node/safe/request.h"
#include "util/safe/function_ref.h"

namespace rankstack::agent {

// Runs a step that opens files, and may hang.
using StepRunner = void (*)(safe::FunctionRef<void()> step, safe::Deadline deadline);

// `reason` says what became of the reporter.
void write_own_report(const node::Request& request, std::string_view reason, safe::Deadline deadline, StepRunner run);

}  // namespace rankstack::agent
