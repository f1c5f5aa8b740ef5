#include "opal/node/lineage.h"

#include <fmt/format.h>

#include "util/process/proc_files.h"

namespace rankstack::node {
namespace {

bool has_loaded_mpi(int pid) {
  return process::read_text(fmt::format("/proc/{}/maps", pid)).find("/libmpi") != std::string::npos;
}

int parent_of(int pid) {
  const std::string status = process::read_text(fmt::format("/proc/{}/status", pid));
  return static_cast<int>(process::labelled_number(status, "PPid:").value_or(0));
}

}  // namespace

bool is_child_of_rank(const Request& request) {
  const Identity& identity = request.identity;
  if (identity.rank < 0) return false;
  if (request.pid != identity.pid) return true;
  if (identity.run_pid < 0 || identity.run_pid == request.pid) return false;

  // `rankstack run` may have started a script. Then the rank is the first process below it that has MPI.
  if (!has_loaded_mpi(request.pid)) return true;
  for (int ancestor = request.pid; ancestor != identity.run_pid && ancestor > 1;) {
    ancestor = parent_of(ancestor);
    if (has_loaded_mpi(ancestor)) return true;
  }
  return false;
}

}  // namespace rankstack::node
