#include "mca/probe/hwloc/topology.h"

#include <fmt/format.h>
#include <hwloc.h>

#include <future>
#include <memory>
#include <thread>

#include "util/process/shared_library.h"

namespace rankstack::mca::probe_hwloc {
namespace {

struct Library : process::SharedLibrary {
  Library() : SharedLibrary("libhwloc.so.15") {}

  RANKSTACK_LOOK_UP(init, hwloc_topology_init);
  RANKSTACK_LOOK_UP(set_components, hwloc_topology_set_components);
  RANKSTACK_LOOK_UP(set_flags, hwloc_topology_set_flags);
  RANKSTACK_LOOK_UP(set_all_filters, hwloc_topology_set_all_types_filter);
  RANKSTACK_LOOK_UP(set_filter, hwloc_topology_set_type_filter);
  RANKSTACK_LOOK_UP(load, hwloc_topology_load);
  RANKSTACK_LOOK_UP(destroy, hwloc_topology_destroy);
  RANKSTACK_LOOK_UP(depth_of, hwloc_get_type_depth);
  RANKSTACK_LOOK_UP(object_at, hwloc_get_obj_by_depth);
  RANKSTACK_LOOK_UP(has_bit, hwloc_bitmap_isset);
};

const Library& library() {
  static const Library loaded;
  return loaded;
}

std::vector<hwloc_obj_t> objects(hwloc_topology_t tree, hwloc_obj_type_t type) {
  std::vector<hwloc_obj_t> all;
  hwloc_obj_t object = library().object_at(tree, library().depth_of(tree, type), 0);
  for (; object != nullptr; object = object->next_cousin) all.push_back(object);
  return all;
}

Topology::Cpu locate(hwloc_obj_t cpu) {
  // Where hwloc knows no cores, each processor is one.
  Topology::Cpu found{.core = static_cast<int>(cpu->logical_index), .numa_node = -1, .package = 0};
  for (hwloc_obj_t above = cpu; above != nullptr; above = above->parent) {
    if (above->type == HWLOC_OBJ_CORE) found.core = static_cast<int>(above->logical_index);
    if (above->type == HWLOC_OBJ_PACKAGE) found.package = static_cast<int>(above->logical_index);
    if (found.numa_node < 0 && above->memory_first_child != nullptr)
      found.numa_node = static_cast<int>(above->memory_first_child->os_index);
  }
  return found;
}

void add_devices(hwloc_topology_t tree, Topology& topology) {
  const auto place_of = [&](hwloc_obj_t device) {
    while (device->cpuset == nullptr) device = device->parent;
    std::vector<int> near;
    for (const auto& [number, cpu] : topology.cpus) {
      if (library().has_bit(device->cpuset, number) != 0) near.push_back(number);
    }
    return topology.place_of(near);
  };
  for (hwloc_obj_t device : objects(tree, HWLOC_OBJ_OS_DEVICE)) {
    if (device->attr->osdev.type == HWLOC_OBJ_OSDEV_OPENFABRICS && device->name != nullptr)
      topology.cards[device->name] = place_of(device);
  }
  for (hwloc_obj_t device : objects(tree, HWLOC_OBJ_PCI_DEVICE)) {
    // PCI's classes for display controllers and for accelerators; of NVIDIA, AMD or Intel, and not of a server's
    // console.
    const auto& pci = device->attr->pcidev;
    if (pci.class_id >> 8 != 0x03 && pci.class_id >> 8 != 0x12) continue;
    if (pci.vendor_id != 0x10de && pci.vendor_id != 0x1002 && pci.vendor_id != 0x8086) continue;
    topology.gpus[fmt::format("{:04x}:{:02x}:{:02x}.{:x}", pci.domain, pci.bus, pci.dev, pci.func)] = place_of(device);
  }
}

std::optional<Topology> discover(bool with_devices) {
  hwloc_topology_t tree = nullptr;
  if (library().init(&tree) != 0) return std::nullopt;
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(tree, library().destroy);
  // x86 would wait for its turn on every processor, and the others open GPUs or a display.
  for (const char* name : {"x86", "cuda", "nvml", "rsmi", "levelzero", "opencl", "gl"}) {
    library().set_components(tree, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, name);
  }
  // Each rank may have a cgroup of its own.
  library().set_flags(tree, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  library().set_all_filters(tree, HWLOC_TYPE_FILTER_KEEP_NONE);
  for (const auto type : {HWLOC_OBJ_CORE, HWLOC_OBJ_PACKAGE})
    library().set_filter(tree, type, HWLOC_TYPE_FILTER_KEEP_ALL);
  library().set_filter(tree, HWLOC_OBJ_GROUP, HWLOC_TYPE_FILTER_KEEP_STRUCTURE);
  for (const auto type : {HWLOC_OBJ_PCI_DEVICE, HWLOC_OBJ_OS_DEVICE}) {
    if (with_devices) library().set_filter(tree, type, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
  }
  if (library().load(tree) != 0) return std::nullopt;

  Topology topology;
  std::vector<int> all;
  for (hwloc_obj_t cpu : objects(tree, HWLOC_OBJ_PU)) {
    topology.cpus[all.emplace_back(static_cast<int>(cpu->os_index))] = locate(cpu);
  }
  topology.whole = topology.place_of(all);
  add_devices(tree, topology);
  return topology;
}

// One that is late is left behind, and ends with the probe's process.
std::future<std::optional<Topology>> start_to_discover(bool with_devices) {
  std::packaged_task task([with_devices] { return discover(with_devices); });
  auto result = task.get_future();
  std::thread(std::move(task)).detach();
  return result;
}

}  // namespace

Place Topology::place_of(const std::vector<int>& numbers) const {
  Place place;
  for (const int number : numbers) {
    const auto found = cpus.find(number);
    if (found == cpus.end()) continue;
    place.cores.insert(found->second.core);
    if (found->second.numa_node >= 0) place.numa_nodes.insert(found->second.numa_node);
    place.packages.insert(found->second.package);
    ++place.cpu_count;
  }
  return place;
}

const char* library_problem() { return library().problem(); }

std::optional<Topology> load_topology(bool with_devices, safe::Deadline deadline) {
  // None of its plug-ins is needed, and they bring the libraries of X and of OpenCL with them.
  setenv("HWLOC_PLUGINS_PATH", "", 1);
  std::optional<Topology> best;
  for (const bool has_devices : {false, true}) {
    auto result = start_to_discover(has_devices);
    if (result.wait_for(deadline.left()) != std::future_status::ready) break;
    if (auto topology = result.get()) best = std::move(topology);
    if (!with_devices) break;
  }
  return best;
}

}  // namespace rankstack::mca::probe_hwloc
