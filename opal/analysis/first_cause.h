// Finds the first thing that went wrong in a job, and tells it from all that only followed.
#pragma once

#include <span>
#include <vector>

#include "mca/record/record.h"

namespace rankstack::analysis {

// A process as one record has it.
struct Sighting {
  const record::Record* record;
  const record::Process* process;
};

// The processes that share the blame, all with one fate, and the first of them first. Empty if nothing went wrong.
std::vector<Sighting> find_first_failures(std::span<const record::Record> records);

// Whether any of its processes was left running.
bool has_running(const record::Record& record);

}  // namespace rankstack::analysis
