#include "mca/probe/devices.h"

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>

#include "util/process/proc_files.h"
#include "util/safe/strings.h"

namespace rankstack::mca {
namespace {

std::string link_target(const std::string& path) {
  std::error_code gone;
  return std::filesystem::read_symlink(path, gone);
}

// Each as its path below /dev. Files are only named, and never looked at: their server may be what has failed.
std::set<std::string> device_files(const Subject& process) {
  std::set<std::string> files;
  const auto add = [&](std::string_view path) {
    // Seen from outside a container, the path starts with that of its root.
    constexpr std::string_view folder = "/dev/";
    if (const size_t start = path.rfind(folder); start != std::string_view::npos) {
      path.remove_prefix(start + folder.size());
      files.emplace(safe::take_word(path));
    }
  };
  const std::string descriptors = fmt::format("/proc/self/fd/{}/fd/", process.proc_fd);
  for (const std::string& fd : process::names_in(descriptors)) add(link_target(descriptors + fd));
  for (const process::Region& region : process.space.regions()) add(region.path);
  return files;
}

std::string nvidia_address(uint64_t minor) {
  const std::string gpus = "/proc/driver/nvidia/gpus/";
  for (const std::string& address : process::names_in(gpus)) {
    if (process::labelled_number(process::read_text(gpus + address + "/information"), "Device Minor:") == minor)
      return address;
  }
  return {};
}

}  // namespace

std::string sysfs_class(std::string_view name) {
  const char* root = getenv("SYSFS_PATH");
  return fmt::format("{}/class/{}", root != nullptr ? root : "/sys", name);
}

OpenDevices open_devices(const Subject& process) {
  OpenDevices devices;
  for (std::string_view file : device_files(process)) {
    if (safe::take_prefix(file, "infiniband/")) {
      devices.cards.insert(process::read_line(fmt::format("{}/{}/ibdev", sysfs_class("infiniband_verbs"), file)));
    } else if (safe::take_prefix(file, "dri/")) {
      devices.gpus.emplace(safe::base_name(link_target(fmt::format("{}/{}/device", sysfs_class("drm"), file))));
    } else if (safe::take_prefix(file, "nvidia")) {
      if (const auto minor = safe::parse_number<uint64_t>(file)) devices.gpus.insert(nvidia_address(*minor));
    }
  }
  devices.cards.erase("");
  devices.gpus.erase("");
  return devices;
}

}  // namespace rankstack::mca
