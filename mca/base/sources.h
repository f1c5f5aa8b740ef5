// Gathers settings from the environment and from the files that Open MPI itself would read.
#pragma once

#include "mca/base/settings.h"

namespace rankstack::mca {

inline constexpr std::string_view variable_prefix = "OMPI_MCA_";
// `rankstack run` passes on what the override file says under this prefix. Under the other, Open MPI would
// warn of an attempt to override it.
inline constexpr std::string_view override_prefix = "RANKSTACK_OVERRIDE_";

void read_environment(Settings& settings, Complain complain);

// The override file lies in Open MPI's sysconfdir, beside the system's file. Only a loaded Open MPI knows that
// folder for certain; without `override_file`, it is OPAL_SYSCONFDIR or the one that configure saw.
void read_files(Settings& settings, Complain complain, const char* override_file = nullptr);

// The files that it would read, weakest first. None is looked up.
using VisitFile = safe::FunctionRef<void(const char* path, Source source)>;
void for_each_parameter_file(const char* override_file, VisitFile visit);

}  // namespace rankstack::mca
