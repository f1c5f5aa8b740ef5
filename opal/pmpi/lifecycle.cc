// The MPI calls that begin and end a rank's life, for a preloaded agent. They are there under both names, since
// Fortran's bindings and other tools call the PMPI ones. Every MPI passes their arguments in the same registers.
#include "opal/agent/interpose.h"
#include "opal/agent/mpi_life.h"
#include "opal/pmpi/export.h"
#include "opal/pmpi/library.h"
#include "opal/pmpi/tracking.h"

namespace rankstack::pmpi {
namespace {

int call(void* function, auto... arguments) {
  return function != nullptr ? reinterpret_cast<int (*)(decltype(arguments)...)>(function)(arguments...) : no_mpi;
}

int initialize(void* function, auto... arguments) {
  if (function == nullptr) return no_mpi;
  const Initializing initializing;
  if (!note_library(function, initializing.is_nested)) stop_tracking();
  prepare_tracking();
  agent::enter_mpi();
  const int result = call(function, arguments...);
  if (result == 0) start_tracking();
  agent::finish_entering_mpi();
  if (result == 0 && !initializing.is_nested) agent::check_watchdog();
  return result;
}

int finalize(void* function) {
  begin_finalizing();
  agent::begin_leaving_mpi();
  const int result = call(function);
  stop_tracking();
  agent::leave_mpi();
  return result;
}

int abort_job(void* function, void* communicator, int code) {
  agent::note_abort(code, false);
  return call(function, communicator, code);
}

}  // namespace

#define WRAP_ONE(name, parameters, wrapper, ...)                                                       \
  RANKSTACK_EXPORT(name) parameters {                                                                  \
    return wrapper(agent::find_in_mpi(#name, __builtin_return_address(0)) __VA_OPT__(, ) __VA_ARGS__); \
  }
#define WRAP_BOTH(name, ...) WRAP_ONE(name, __VA_ARGS__) WRAP_ONE(P##name, __VA_ARGS__)

WRAP_BOTH(MPI_Init, (int* argc, char*** argv), initialize, argc, argv)
WRAP_BOTH(MPI_Init_thread, (int* argc, char*** argv, int wanted, int* given), initialize, argc, argv, wanted, given)
WRAP_BOTH(MPI_Finalize, (), finalize)
WRAP_BOTH(MPI_Abort, (void* communicator, int code), abort_job, communicator, code)

}  // namespace rankstack::pmpi
