#include "opal/agent/abort_hooks.h"

#include <cstdio>

#include "opal/agent/interpose.h"
#include "opal/agent/mpi_life.h"
#include "opal/agent/rebind.h"
#include "util/safe/strings.h"

namespace rankstack::agent {
namespace {

using OpenMpiAbort = int (*)(void* communicator, int code);
OpenMpiAbort open_mpi_abort;

// The stack tells the reporter whether the program asked for it.
int hooked_open_mpi_abort(void* communicator, int code) {
  note_abort(code, false);
  return open_mpi_abort(communicator, code);
}

// MPICH's abort is not exported, but begins by printing "Abort(CODE) on node ...".
int hooked_fputs(const char* text, FILE* stream) {
  const int result = fputs(text, stream);
  if (std::string_view rest = text; stream == stderr && safe::take_prefix(rest, "Abort(")) {
    if (const auto code = safe::parse_number<int>(safe::take_field(rest, ")"))) note_abort(*code, true);
  }
  return result;
}

void* hook_for(std::string_view name) {
  if (open_mpi_abort != nullptr)
    return name == "ompi_mpi_abort" ? reinterpret_cast<void*>(hooked_open_mpi_abort) : nullptr;
  return name == "fputs" ? reinterpret_cast<void*>(hooked_fputs) : nullptr;
}

bool is_part_of_mpi(std::string_view path) {
  return safe::base_name(path).starts_with("libmpi") || safe::base_name(path).starts_with("mca_");
}

}  // namespace

void hook_aborts() {
  if (open_mpi_abort == nullptr)
    open_mpi_abort = reinterpret_cast<OpenMpiAbort>(find_in_mpi("ompi_mpi_abort", nullptr));
  rebind_imports({hook_for, is_part_of_mpi, true});
}

}  // namespace rankstack::agent
