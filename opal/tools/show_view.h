// Writes the job view of some records where, and as, the user has asked.
#pragma once

#include <span>

#include "mca/record/record.h"
#include "opal/tools/command.h"

namespace rankstack::tools {

void show_view(std::span<const record::Record> records, const ViewChoice& choice);

}  // namespace rankstack::tools
