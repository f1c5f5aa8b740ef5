// Reads from one module's debug information what the frames of failed threads held.
#pragma once

#include "mca/record/values.h"
#include "opal/capture/stack_frames.h"

namespace rankstack::capture {

// One for each target, or none. The work is done in processes of its own, so a corrupt value or a source file on a file
// system that does not answer costs no line.
std::vector<record::Inspection> inspect(std::span<Target* const> targets, const process::Module& module,
                                        Symbolizers symbolizers, safe::Deadline deadline);

// Adds what one module has given to what others have.
void merge(record::Inspection found, record::Inspection& all);

}  // namespace rankstack::capture
