#include "opal/node/safe/lineage.h"

#include "util/safe/io.h"
#include "util/safe/mappings.h"
#include "util/safe/strings.h"
#include "util/safe/text.h"

namespace rankstack::node {

bool has_loaded_mpi(int pid) {
  bool is_loaded = false;
  const safe::ScopedFd maps = safe::open_file(safe::FixedText<32>("/proc/", pid, "/maps").c_str());
  safe::for_each_mapping(maps.get(), [&](const safe::Mapping& /*mapping*/, std::string_view path) {
    is_loaded |= safe::is_library(path, "libmpi") || safe::is_library(path, "libmpich");
  });
  return is_loaded;
}

bool is_child_by_libraries(const Identity& identity, int pid, int parent) {
  return !has_loaded_mpi(pid) || has_loaded_mpi(parent) || has_loaded_mpi(identity.first_pid);
}

}  // namespace rankstack::node
