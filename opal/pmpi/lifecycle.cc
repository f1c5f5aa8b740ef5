// The MPI calls that begin and end a rank's life, for a preloaded agent. They are there under both names, since
// Fortran's bindings and other tools call the PMPI ones. Every MPI passes their arguments in the same registers.
#include "opal/agent/interpose.h"
#include "opal/agent/mpi_life.h"

namespace rankstack::pmpi {
namespace {

// MPI_ERR_OTHER in Open MPI; for a weak reference in a process that has no MPI.
constexpr int no_mpi = 16;

int call(const char* name, const void* caller, auto... arguments) {
  const auto function = reinterpret_cast<int (*)(decltype(arguments)...)>(agent::find_in_mpi(name, caller));
  return function != nullptr ? function(arguments...) : no_mpi;
}

int initialize(const char* name, const void* caller, auto... arguments) {
  if (agent::find_in_mpi(name, caller) == nullptr) return no_mpi;
  agent::enter_mpi();
  const int result = call(name, caller, arguments...);
  agent::finish_entering_mpi();
  return result;
}

int finalize(const char* name, const void* caller) {
  agent::begin_leaving_mpi();
  const int result = call(name, caller);
  agent::leave_mpi();
  return result;
}

int abort_job(const char* name, const void* caller, void* communicator, int code) {
  agent::note_abort(code, false);
  return call(name, caller, communicator, code);
}

}  // namespace

// The loader binds a program's calls to a hidden first version, but neither the linker nor dlsym sees it. So a program
// that links the agent still needs its MPI, and one that looks for MPI does not find the agent.
#define RANKSTACK_EXPORT(name, parameters, wrapper, ...)                           \
  extern "C" [[gnu::visibility("default")]] int interposed_##name parameters {     \
    return wrapper(#name, __builtin_return_address(0) __VA_OPT__(, ) __VA_ARGS__); \
  }                                                                                \
  asm(".symver interposed_" #name ", " #name "@RANKSTACK_0");

#define RANKSTACK_WRAP(name, ...) RANKSTACK_EXPORT(name, __VA_ARGS__) RANKSTACK_EXPORT(P##name, __VA_ARGS__)

RANKSTACK_WRAP(MPI_Init, (int* argc, char*** argv), initialize, argc, argv)
RANKSTACK_WRAP(MPI_Init_thread, (int* argc, char*** argv, int wanted, int* given), initialize, argc, argv, wanted,
               given)
RANKSTACK_WRAP(MPI_Finalize, (), finalize)
RANKSTACK_WRAP(MPI_Abort, (void* communicator, int code), abort_job, communicator, code)

}  // namespace rankstack::pmpi
