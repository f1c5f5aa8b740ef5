// Says why each process crashed, where the evidence shows that.
#pragma once

#include "opal/capture/target.h"

namespace rankstack::cause {

// The record's processes are in the order of `targets`.
void find_causes(const capture::Targets& targets, record::Record& record, safe::Deadline deadline);

}  // namespace rankstack::cause
