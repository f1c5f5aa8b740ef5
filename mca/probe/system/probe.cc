// Records the process's memory use and limits, and speaks of a limit that is nearly used up.
#include "mca/probe/probe.h"

#include <fmt/format.h>

#include <array>

#include "mca/probe/system/manifest.h"
#include "util/process/byte_size.h"
#include "util/process/cgroup.h"
#include "util/process/proc_files.h"
#include "util/safe/strings.h"

namespace rankstack::mca::probe_system {
namespace {

using process::format_size;
using process::labelled_number;
using Amount = std::optional<uint64_t>;

struct SizeLimit {
  const char* fact;
  const char* in_limits;  // its label in /proc/PID/limits
  const char* in_status;  // the label of its use in /proc/PID/status
  const char* description;
  const char* option;
};

constexpr std::array size_limits{
    SizeLimit{"stack", "Max stack size", "VmStk:", "the main thread's stack", "-s"},
    SizeLimit{"address_space", "Max address space", "VmSize:", "address space", "-v"},
    SizeLimit{"locked_memory", "Max locked memory", "VmLck:", "locked memory", "-l"},
};

struct Inspection {
  rankstack_findings* findings;
  int proc_fd;
  double threshold;
  std::string status = process::read_text("status", proc_fd);
  std::string limits = process::read_text("limits", proc_fd);

  Amount note(const std::string& name, Amount amount) const {
    if (amount) findings->number(findings, name.c_str(), *amount);
    return amount;
  }

  Amount note_limit(std::string_view name, const char* label) const {
    const std::string fact = fmt::format("{}_limit", name);
    const Amount limit = note(fact, labelled_number(limits, label));
    if (!limit && !limits.empty()) findings->text(findings, fact.c_str(), "unlimited");
    return limit;
  }

  bool is_notable(uint64_t used, uint64_t limit) const {
    return used > 0 && static_cast<double>(used) >= threshold * static_cast<double>(limit);
  }

  void say(const std::string& line) const { findings->line(findings, line.c_str()); }

  void inspect_size(const SizeLimit& size) const {
    const Amount used = note(size.fact, labelled_number(status, size.in_status));
    const Amount limit = note_limit(size.fact, size.in_limits);
    if (used && limit && is_notable(*used, *limit)) {
      say(fmt::format("{} is at {} of its limit of {} (ulimit {})", size.description, format_size(*used),
                      format_size(*limit), size.option));
    }
  }

  void inspect_open_files() const {
    const uint64_t count = process::names_in(fmt::format("/proc/self/fd/{}/fd", proc_fd)).size();
    if (count > 0) note("open_files", count);
    const Amount limit = note_limit("open_files", "Max open files");
    if (limit && is_notable(count, *limit)) {
      say(fmt::format("{} files are open, of a limit of {} (ulimit -n)", count, *limit));
    }
  }

  void inspect_memory() const {
    const Amount resident = note("resident", labelled_number(status, "VmRSS:"));
    const Amount peak = note("resident_peak", labelled_number(status, "VmHWM:"));
    const auto group = process::cgroup_memory(process::read_text("cgroup", proc_fd));
    if (!group) return;
    note("cgroup_memory", group->used);
    note("cgroup_memory_limit", group->limit);
    if (resident && peak && is_notable(std::max(group->used, *peak), group->limit)) {
      say(fmt::format("the cgroup's memory is at {} of its limit of {}; this process holds {}, and held {} at its peak",
                      format_size(group->used), format_size(group->limit), format_size(*resident), format_size(*peak)));
    }
  }
};

void inspect(const rankstack_host* host, const rankstack_process* process, rankstack_findings* findings) {
  const int percent = safe::parse_number<int>(host->parameter(host, threshold.name)).value_or(0);
  const Inspection inspection{findings, process->proc_fd, percent / 100.0};
  inspection.inspect_memory();
  for (const SizeLimit& size : size_limits) inspection.inspect_size(size);
  inspection.inspect_open_files();
  inspection.note_limit("core", "Max core file size");
}

constexpr Probe operations{{inspect}};

}  // namespace

extern const rankstack_component reporter_half{RANKSTACK_COMPONENT_VERSION, &manifest, nullptr, &operations};

}  // namespace rankstack::mca::probe_system
