// Hands a record and its reports to the sink. What the sink cannot take goes to stderr, after one message.
#pragma once

#include "mca/base/parameters.h"
#include "mca/record/record.h"
#include "opal/capture/victim.h"

namespace rankstack::reporter {

void deliver(const record::Record& record, const capture::Victims& victims, const mca::Parameters& parameters,
             safe::Deadline deadline);

}  // namespace rankstack::reporter
