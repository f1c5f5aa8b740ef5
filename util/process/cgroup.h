// The memory limit that control groups, version 1 or 2, put on a process, and their count of kills.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace rankstack::process {

struct CgroupMemory {
  uint64_t limit = 0;
  uint64_t used = 0;  // without the file cache, which the kernel can take back

  uint64_t room() const { return used < limit ? limit - used : 0; }
};

// Of the groups that hold the process, the one with the least room; nothing if none has a limit. `membership` is
// the text of /proc/PID/cgroup.
std::optional<CgroupMemory> cgroup_memory(std::string_view membership, const std::string& mount = "/sys/fs/cgroup");

// The file in which the kernel counts the processes that it kills for memory in the process's group; empty if none.
std::string oom_counter_of(std::string_view membership, const std::string& mount = "/sys/fs/cgroup");
std::optional<uint64_t> read_oom_kills(const std::string& counter);

// How many more bytes this process can use before it, or its job, risks the OOM killer.
uint64_t memory_room();

}  // namespace rankstack::process
