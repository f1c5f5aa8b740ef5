// Reads rankstack's settings from one of Open MPI's parameter files, and leaves the other lines to Open MPI.
#pragma once

#include "mca/base/settings.h"

namespace rankstack::mca {

// A file that does not exist is not a problem.
void read_parameter_file(const char* path, Source source, Settings& settings, Complain complain);

}  // namespace rankstack::mca
