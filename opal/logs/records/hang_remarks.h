// Takes what a log says of MPI calls and of a hang into a record.
#pragma once

#include "mca/record/record.h"
#include "opal/logs/records/remarks.h"

namespace rankstack::logs {

// Remarks of other kinds are ignored. `time_us` stands for the remark's place in the log.
void take_of_hang(const Remark& remark, int64_t time_us, record::Record& record);

}  // namespace rankstack::logs
