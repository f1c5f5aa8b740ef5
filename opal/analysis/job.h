// The records of one run of a job, and the sorting of records into runs.
#pragma once

#include <vector>

#include "mca/record/record.h"

namespace rankstack::analysis {

// By time, and never empty.
using Job = std::vector<record::Record>;

// The newest comes last. Launchers use a job's name again, so a rank that comes twice as different processes starts
// another run. Snapshots are kept apart from the records of how the job ended.
std::vector<Job> sort_into_jobs(std::vector<record::Record> records);

}  // namespace rankstack::analysis
