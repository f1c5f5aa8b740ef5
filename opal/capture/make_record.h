// Turns what was captured into a record, in which each module and each distinct stack stands once.
#pragma once

#include "mca/record/record.h"
#include "opal/capture/sources.h"
#include "opal/capture/target.h"

namespace rankstack::capture {

// The record's processes are in the order of `targets`.
record::Record make_record(const Targets& targets, const Sources& sources);

// All steps in one, for targets that have only just been gathered.
record::Record unwind_into_record(Targets& targets, const mca::Parameters& parameters, safe::Deadline deadline,
                                  Sources::Cache cache = Sources::Cache::read);

}  // namespace rankstack::capture
