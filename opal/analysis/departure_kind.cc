#include "opal/analysis/departure_kind.h"

#include "mca/record/module_kind.h"

namespace rankstack::analysis {
namespace {

using record::Fate;
using record::ModuleKind;

// In Open MPI, an abort from these is its answer to a connection that broke, or to the launcher's news of a death.
bool is_progress(std::string_view function) {
  return function.starts_with("mca_btl_") || function == "opal_progress" || function.ends_with("event_base_loop") ||
         function == "ompi_errhandler_callback";
}

}  // namespace

void classify_departure(const record::Record& record, const record::Stack& stack, bool is_over, record::Event& event) {
  if (event.fate != Fate::abort && event.fate != Fate::exited) return;
  bool is_from_mpi = false;
  for (const record::Frame& frame : stack.frames) {
    const ModuleKind kind = record::kind_of(record, frame);
    if (kind == ModuleKind::application) break;
    const std::string& function = frame.source.symbol;
    is_from_mpi |= kind == ModuleKind::mpi;
    event.is_fatal_error |=
        event.fate == Fate::abort && (function.starts_with("ompi_mpi_errors_") || is_progress(function));
    event.is_consequence |= is_progress(function);
  }
  // MPICH makes the other ranks of a communicator exit, when one of them aborts.
  event.is_consequence |= (event.fate == Fate::exited && is_from_mpi) || (is_over && event.is_fatal_error);
}

}  // namespace rankstack::analysis
