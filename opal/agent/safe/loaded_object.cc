#include "opal/agent/safe/loaded_object.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>

#include "util/safe/mappings.h"
#include "util/safe/syscall.h"

namespace rankstack::agent {

#if __GLIBC_PREREQ(2, 35)
namespace {

// Empty where the loader was run as a command, since the kernel then takes that for the program. Two threads that both
// find it unknown write the same bytes.
std::string_view own_program_path() {
  static std::array<char, PATH_MAX> path;
  static std::atomic<long> size;
  if (size <= 0 && getauxval(AT_BASE) != 0) {
    size = safe::sys(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path.data(), path.size());
  }
  return safe::without_deletion_mark({path.data(), static_cast<size_t>(std::max(size.load(), 0L))});
}

}  // namespace

std::optional<LoadedObject> find_loaded_object(uint64_t address) {
  dl_find_object found;
  if (_dl_find_object(reinterpret_cast<void*>(address), &found) != 0) return std::nullopt;
  const link_map& object = *found.dlfo_link_map;
  const std::string_view path = *object.l_name != '\0' ? object.l_name : own_program_path();
  if (!path.starts_with('/') || object.l_ld == nullptr) return std::nullopt;
  return LoadedObject{reinterpret_cast<uint64_t>(found.dlfo_map_start), reinterpret_cast<uint64_t>(found.dlfo_map_end),
                      object.l_addr, object.l_ld, path};
}
#else
std::optional<LoadedObject> find_loaded_object(uint64_t /*address*/) { return std::nullopt; }
#endif

}  // namespace rankstack::agent
