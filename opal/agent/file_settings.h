// The parameter files under the plug-in. The first rank of a node answers the others from a thread, which is gone by
// the end of MPI_Init.
#pragma once

#include "mca/base/settings.h"

namespace rankstack::agent {

void read_files_for_node(mca::Settings& settings, mca::Complain complain, const char* override_file);

void stop_answering_for_node();

}  // namespace rankstack::agent
