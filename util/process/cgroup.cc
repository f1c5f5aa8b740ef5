#include "util/process/cgroup.h"

#include <algorithm>

#include "util/process/proc_files.h"
#include "util/safe/function_ref.h"
#include "util/safe/strings.h"

namespace rankstack::process {
namespace {

struct Layout {
  const char* folder;
  const char* limit;
  const char* usage;
  const char* active_cache;
  const char* inactive_cache;
  const char* events;
};

constexpr Layout version_1{"/memory",
                           "/memory.limit_in_bytes",
                           "/memory.usage_in_bytes",
                           "total_active_file ",
                           "total_inactive_file ",
                           "/memory.oom_control"};
constexpr Layout version_2{"", "/memory.max", "/memory.current", "active_file ", "inactive_file ", "/memory.events"};

std::optional<CgroupMemory> read_group(const std::string& folder, const Layout& layout) {
  // Version 1 writes "no limit" as a number near 2^63.
  constexpr uint64_t no_limit = uint64_t{1} << 62;
  const uint64_t limit = labelled_number(read_text(folder + layout.limit), "").value_or(no_limit);
  if (limit >= no_limit) return std::nullopt;

  const uint64_t usage = labelled_number(read_text(folder + layout.usage), "").value_or(0);
  const std::string statistics = read_text(folder + "/memory.stat");
  const uint64_t cache = labelled_number(statistics, layout.active_cache).value_or(0) +
                         labelled_number(statistics, layout.inactive_cache).value_or(0);
  return CgroupMemory{limit, usage - std::min(cache, usage)};
}

// From the process's own group upwards: Slurm sets the limit on the job or the step, above the group of the task.
void for_each_group(std::string_view membership, const std::string& mount,
                    safe::FunctionRef<void(const std::string& folder, const Layout&)> visit) {
  while (!membership.empty()) {
    std::string_view path = safe::take_field(membership, "\n");
    safe::take_field(path, ":");
    const std::string_view controllers = safe::take_field(path, ":");
    if (!controllers.empty() && controllers != "memory") continue;
    const Layout& layout = controllers.empty() ? version_2 : version_1;
    while (true) {
      visit(mount + layout.folder + std::string(path), layout);
      if (!path.starts_with('/')) break;
      path = safe::folder_of(path);
    }
  }
}

}  // namespace

std::optional<CgroupMemory> cgroup_memory(std::string_view membership, const std::string& mount) {
  std::optional<CgroupMemory> tightest;
  for_each_group(membership, mount, [&](const std::string& folder, const Layout& layout) {
    const auto group = read_group(folder, layout);
    if (group && (!tightest || group->room() < tightest->room())) tightest = group;
  });
  return tightest;
}

std::string oom_counter_of(std::string_view membership, const std::string& mount) {
  std::string counter;
  for_each_group(membership, mount, [&](const std::string& folder, const Layout& layout) {
    if (counter.empty() && read_oom_kills(folder + layout.events)) counter = folder + layout.events;
  });
  return counter;
}

std::optional<uint64_t> read_oom_kills(const std::string& counter) {
  return labelled_number(read_text(counter), "oom_kill ");
}

uint64_t memory_room() {
  const uint64_t on_node = labelled_number(read_text("/proc/meminfo"), "MemAvailable:").value_or(UINT64_MAX);
  const auto group = cgroup_memory(read_text("/proc/self/cgroup"));
  return group ? std::min(on_node, group->room()) : on_node;
}

}  // namespace rankstack::process
