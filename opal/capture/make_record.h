// Turns what was captured into a record, in which each module and each distinct stack stands once.
#pragma once

#include "mca/record/record.h"
#include "opal/capture/sources.h"
#include "opal/capture/victim.h"

namespace rankstack::capture {

// The record's processes are in the order of `victims`.
record::Record make_record(const Victims& victims, const Sources& sources);

}  // namespace rankstack::capture
