// Tells from its stack why a rank aborted or exited: the hooks see only that it does.
#pragma once

#include "mca/record/record.h"

namespace rankstack::analysis {

// `is_over` says that the launcher was already ending the job for another failure on the node.
void classify_departure(const record::Record& record, const record::Stack& stack, bool is_over, record::Event& event);

}  // namespace rankstack::analysis
