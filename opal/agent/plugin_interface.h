// What the agent offers to the Open MPI components. It is private to one release of rankstack.
#pragma once

#include <rankstack/component.h>

#include "config.h"
#include "opal/agent/safe/libc.h"
#include "util/safe/function_ref.h"

namespace rankstack::agent {

struct PluginInterface {
  const char* version;  // PACKAGE_VERSION; the first member in every release
  // `with_external` loads the components on the component path into this process.
  void (*for_each_parameter)(bool with_external, safe::FunctionRef<void(const rankstack_parameter&)> visit);
  // `real` is null if the agent was preloaded or linked, and so has its own way to those functions.
  void (*start)(const char* override_file, const NextFunctions* real);
  void (*enter_mpi)();
  // At the end of MPI_Init. `is_singleton` is true for the only rank of its job.
  void (*finish_start)(bool is_singleton);
  void (*begin_leaving_mpi)();
  void (*leave_mpi)();
};

inline constexpr const char* plugin_symbol = "rankstack_plugin_interface";

}  // namespace rankstack::agent
