#include "mca/probe/verbs/library.h"

#include <fmt/format.h>
#include <infiniband/verbs.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "util/process/shared_library.h"
#include "util/safe/io.h"

namespace rankstack::mca::probe_verbs {
namespace {

struct Library : process::SharedLibrary {
  Library() : SharedLibrary("libibverbs.so.1") {}

  RANKSTACK_LOOK_UP(get_device_list, ibv_get_device_list);
  RANKSTACK_LOOK_UP(free_device_list, ibv_free_device_list);
  RANKSTACK_LOOK_UP(open_device, ibv_open_device);
  RANKSTACK_LOOK_UP(close_device, ibv_close_device);
  RANKSTACK_LOOK_UP(query_port, ibv_query_port);
};

const Library& library() {
  static const Library loaded;
  return loaded;
}

// libibverbs leaves a device out of its list without saying why, and waits five seconds for a file that it may not
// open.
std::string try_file(const Device& device) {
  if (device.file.empty()) return fmt::format("{} does not offer verbs to programs", device.name);
  const std::string path = "/dev/infiniband/" + device.file;
  const int error = safe::open_file(path.c_str(), O_RDWR).error();
  if (error == EACCES || error == EPERM) return fmt::format("no permission to open {} ({})", device.name, path);
  return error == ENOENT ? fmt::format("{} cannot be opened, since there is no {}", device.name, path) : "";
}

void try_context(ibv_device* listed, Device& device, std::span<Port> ports) {
  ibv_context* context = library().open_device(listed);
  if (context == nullptr) {
    // Others may come from a limit of this process.
    device.is_broken = errno == EIO || errno == ETIMEDOUT;
    device.obstacle = fmt::format("{} cannot be opened: {}", device.name, std::strerror(errno));
    return;
  }
  for (Port& port : ports) {
    ibv_port_attr attributes{};  // NOLINT(bugprone-invalid-enum-default-initialization): 0 is for no answer
    // The exported function takes an older and shorter form of the structure.
    auto* older = reinterpret_cast<_compat_ibv_port_attr*>(&attributes);
    if (port.device == device.name && library().query_port(context, port.number, older) == 0 &&
        attributes.active_mtu > 0)
      port.mtu = uint64_t{128} << attributes.active_mtu;
  }
  library().close_device(context);
}

}  // namespace

const char* library_problem() { return library().problem(); }

void try_devices(Fabric& fabric) {
  if (!fabric.obstacle.empty()) return;
  int count = 0;
  ibv_device** list = library().get_device_list(&count);
  const std::span listed(list, count);
  for (Device& device : fabric.devices) {
    device.obstacle = try_file(device);
    if (!device.obstacle.empty()) continue;
    const auto found = std::ranges::find_if(listed, [&](const ibv_device* each) { return each->name == device.name; });
    if (found == listed.end()) {
      device.obstacle = fmt::format("libibverbs has no provider for {}", device.name);
    } else {
      try_context(*found, device, fabric.ports);
    }
  }
  if (list != nullptr) library().free_device_list(list);
}

}  // namespace rankstack::mca::probe_verbs
