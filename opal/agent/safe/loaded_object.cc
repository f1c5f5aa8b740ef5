#include "opal/agent/safe/loaded_object.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>

#include "util/safe/syscall.h"

namespace rankstack::agent {

std::optional<LoadedObject> find_loaded_object([[maybe_unused]] uint64_t address,
                                               [[maybe_unused]] std::span<char> buffer) {
#if __GLIBC_PREREQ(2, 35)
  dl_find_object found;
  if (_dl_find_object(reinterpret_cast<void*>(address), &found) != 0) return std::nullopt;
  const link_map& object = *found.dlfo_link_map;
  std::string_view path = object.l_name;
  // Where the loader was run as a command, the kernel takes that for the program.
  if (path.empty() && getauxval(AT_BASE) != 0) {
    const long size = safe::sys(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", buffer.data(), buffer.size());
    if (size > 0) path = {buffer.data(), static_cast<size_t>(size)};
  }
  if (path.starts_with('/') && !path.ends_with(" (deleted)") && object.l_ld != nullptr) {
    return LoadedObject{reinterpret_cast<uint64_t>(found.dlfo_map_start),
                        reinterpret_cast<uint64_t>(found.dlfo_map_end), object.l_addr, object.l_ld, path};
  }
#endif
  return std::nullopt;
}

}  // namespace rankstack::agent
