// The report that a dying process writes by itself when the reporter has not.
#pragma once

#include <string_view>

#include "opal/node/safe/request.h"

namespace rankstack::agent {

// `reason` says what became of the reporter.
void write_own_report(const node::Request& request, std::string_view reason, safe::Deadline deadline);

}  // namespace rankstack::agent
