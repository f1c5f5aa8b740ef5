#include "mca/probe/cuda/dumps.h"

#include <fmt/format.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "mca/probe/cuda/manifest.h"
#include "util/process/environment.h"
#include "util/process/proc_files.h"
#include "util/safe/strings.h"

namespace rankstack::mca::probe_cuda {
namespace {

// The driver puts the pid, the host and the time in the place of %p, %h and %t. The last becomes a wildcard.
std::string fill_in(std::string_view pattern, int pid) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const std::map<char, std::string> values{{'p', std::to_string(pid)}, {'h', host.data()}, {'t', "*"}};
  std::string name;
  for (size_t index = 0; index < pattern.size(); ++index) {
    const auto value =
        pattern[index] == '%' && index + 1 < pattern.size() ? values.find(pattern[index + 1]) : values.end();
    name += value != values.end() ? value->second : std::string(1, pattern[index]);
    index += value != values.end() ? 1 : 0;
  }
  return name;
}

std::vector<std::string> files_like(const std::string& pattern, const Subject& process) {
  std::string path = fill_in(pattern, process.pid);
  if (!path.starts_with('/')) path = fmt::format("/proc/self/fd/{}/cwd/{}", process.proc_fd, path);
  if (pattern.find("%t") == std::string::npos) return {path};
  const std::string folder = std::string(safe::folder_of(path)) + '/';
  std::vector<std::string> paths;
  for (const std::string& name : process::names_in(folder)) {
    if (fnmatch(path.c_str() + folder.size(), name.c_str(), 0) == 0) paths.push_back(folder + name);
  }
  return paths;
}

// A FIFO is the user's to read.
bool is_written_since(const std::string& path, int64_t time_us) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         status.st_mtime + 1 >= time_us / std::micro::den;
}

std::optional<cuda::CoreDump> read_if_its_own(const std::string& path, bool has_pid, Member& member) {
  const std::string_view name = safe::base_name(path);
  const bool is_ours = name.starts_with(own_dump_prefix);
  const safe::ScopedFd file = safe::open_file(path.c_str(), O_RDONLY | O_NONBLOCK);
  if (is_ours) unlink(path.c_str());
  try {
    cuda::CoreDump dump = cuda::read_core_dump(file.get());
    // Without the pid in its name, all ranks write to one file.
    const auto is_its_thread = [&](int thread) {
      return faccessat(member.subject.proc_fd, fmt::format("../{}", thread).c_str(), F_OK, 0) == 0;
    };
    if (!has_pid && std::ranges::none_of(dump.host_threads, is_its_thread)) return std::nullopt;
    if (!is_ours) member.findings.facts["dump"] = std::string(name);
    return dump;
  } catch (const std::runtime_error& error) {
    if (has_pid) member.findings.say(fmt::format("the driver began a GPU core dump, but {}", error.what()));
    return std::nullopt;
  }
}

}  // namespace

std::optional<cuda::CoreDump> take_dump(Member& member) {
  const process::Environment environment = process::read_environment(member.subject.space, member.subject.pid);
  if (!environment.contains(dump_switch)) return std::nullopt;
  // cuda-gdb's manual and cuda.h give different defaults.
  std::vector<std::string> patterns{"core_%t_%h_%p.nvcudmp", "core.cuda.%h.%p"};
  if (const auto named = environment.find(dump_file_variable); named != environment.end()) patterns = {named->second};
  for (const std::string& pattern : patterns) {
    for (const std::string& path : files_like(pattern, member.subject)) {
      if (!is_written_since(path, member.started_us)) continue;
      if (auto dump = read_if_its_own(path, pattern.find("%p") != std::string::npos, member)) return dump;
    }
  }
  return std::nullopt;
}

}  // namespace rankstack::mca::probe_cuda
