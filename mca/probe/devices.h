// Which network cards and GPUs a process has open, by the names that the kernel gives them.
#pragma once

#include <set>
#include <string>

#include "mca/host/subject.h"

namespace rankstack::mca {

// Such as /sys/class/infiniband. Like libibverbs, it follows SYSFS_PATH.
std::string sysfs_class(std::string_view name);

struct OpenDevices {
  std::set<std::string> cards;  // RDMA devices, such as "mlx5_0"
  std::set<std::string> gpus;   // by PCI address, such as "0000:3b:00.0"
};

// Those that it has a descriptor or a mapping of.
OpenDevices open_devices(const Subject& process);

}  // namespace rankstack::mca
