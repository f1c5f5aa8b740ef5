// Tells how a process's GPU has failed, from a dump and from the tracker's launches, and whether the host has touched
// the GPU's memory.
#include "mca/probe/probe.h"

#include <fmt/format.h>

#include <algorithm>

#include "mca/host/host.h"
#include "mca/host/symbolizer_options.h"
#include "mca/probe/cuda/dumps.h"
#include "mca/probe/cuda/gpus.h"
#include "mca/probe/cuda/launch_sites.h"
#include "mca/probe/cuda/manifest.h"
#include "util/cuda/fault_text.h"
#include "util/dwarf/demangle.h"
#include "util/safe/strings.h"

namespace rankstack::mca::probe_cuda {
namespace {

bool has_driver(const Member& member) {
  return std::ranges::any_of(member.subject.space.regions(),
                             [](const process::Region& region) { return safe::is_library(region.path, "libcuda"); });
}

void blame_gpu(const std::string& cause, Member& member) {
  member.cause = cause + (member.cause.empty() ? "" : "; then " + member.cause);
}

// A graph names none of its kernels, so it may be any of them.
std::string name_launches(const cuda::Fault& fault, const LaunchHistory& history) {
  std::set<std::string> sites;
  for (const PendingLaunch& launch : history.pending) {
    if (!launch.kernel.empty() && launch.kernel != fault.kernel) continue;
    sites.insert((launch.site.empty() ? "an unknown place" : launch.site) +
                 (launch.kernel.empty() ? ", in a graph" : ""));
  }
  if (sites.empty()) return {};
  return fmt::format("  launched from {}{}", fmt::join(sites, " or from "),
                     history.may_lack_older ? ", or earlier" : "");
}

void note_facts(const cuda::Fault& fault, const std::string& prefix, record::Facts& facts) {
  record::Facts own{
      {"exception", fault.exception}, {"gpu", fault.gpu}, {"kernel", fault.kernel}, {"warps", fault.warps}};
  if (fault.thread) {
    own.insert({{"block", fmt::format("{}", fmt::join(fault.thread->block, ","))},
                {"thread", fmt::format("{}", fmt::join(fault.thread->thread, ","))}});
  }
  if (!fault.places.empty() && !fault.places[0].frames.empty() && fault.places[0].frames[0].line != 0) {
    own.insert({{"file", fault.places[0].frames[0].file}, {"line", fault.places[0].frames[0].line}});
  }
  for (const auto& [name, fact] : own) facts[prefix + name] = fact;
}

void tell_of_dump(const cuda::CoreDump& dump, const LaunchHistory& history, Member& member) {
  constexpr size_t most_shown = 2;
  constexpr size_t most_recorded = 16;
  record::Findings& findings = member.findings;
  findings.facts["faults"] = dump.faults.size();
  for (size_t index = 0; index < std::min(dump.faults.size(), most_recorded); ++index) {
    const cuda::Fault& fault = dump.faults[index];
    note_facts(fault, index == 0 ? "" : fmt::format("faults/{}/", index), findings.facts);
    if (index >= most_shown) continue;
    for (std::string& line : cuda::describe(fault)) findings.say(std::move(line));
    if (std::string line = name_launches(fault, history); !line.empty()) findings.say(std::move(line));
  }
  blame_gpu(cuda::summarize(dump.faults), member);
}

void tell_of_launches(const LaunchHistory& history, Member& member) {
  std::vector<std::pair<std::string, size_t>> kinds;
  for (const PendingLaunch& launch : history.pending) {
    const std::string text = (launch.kernel.empty() ? "a graph" : dwarf::abridge(launch.kernel)) +
                             (launch.site.empty() ? "" : ", launched from " + launch.site);
    const auto known = std::ranges::find(kinds, text, &std::pair<std::string, size_t>::first);
    ++(known != kinds.end() ? *known : kinds.emplace_back(text, 0)).second;
  }
  record::Findings& findings = member.findings;
  findings.facts["error"] = history.error;
  for (size_t index = 0; index < kinds.size(); ++index)
    findings.facts[fmt::format("launches/{}", index)] = kinds[index].first;
  const bool is_certain = kinds.size() == 1 && !history.may_lack_older;
  // After a reset the program may have gone on without its GPU, and failed for another reason.
  if (!history.was_reset) {
    blame_gpu(fmt::format("the GPU failed with {}{}", history.error, is_certain ? ", after " + kinds[0].first : ""),
              member);
  }
  findings.say(fmt::format(
      "{}, seen in {}; {}", history.error, history.seen_by,
      history.was_reset ? "the program then reset the GPU" : "the host stack is only where the error was noticed"));
  findings.say(kinds.empty() && !history.may_lack_older
                   ? "no kernel was launched since the last good synchronisation"
                   : "launched since the last good synchronisation, the oldest first:");
  constexpr size_t most_kinds = 8;
  if (history.may_lack_older) findings.say("  earlier ones, which were not kept");
  for (const auto& [text, count] : std::span(kinds).first(std::min(kinds.size(), most_kinds))) {
    findings.say(fmt::format("  {}{}", text, count > 1 ? fmt::format(" ({} times)", count) : ""));
  }
  if (kinds.size() > most_kinds)
    findings.say(fmt::format("  {} more, which are in the record", kinds.size() - most_kinds));
}

// The driver reserves the addresses of the GPU's memory in the host, without access and in units of 2 MiB, and maps its
// own files into the same ranges. Others reserve addresses too.
void tell_of_address(Member& member) {
  constexpr uint64_t unit = 2 << 20;
  if (!member.address) return;
  const uint64_t address = *member.address;
  const std::span regions = member.subject.space.regions();
  const process::Region* region = member.subject.space.region_at(address);
  if (region == nullptr || region->readable || !region->path.empty() || region->start % unit != 0 ||
      region->end % unit != 0)
    return;
  const auto borders_on_driver = [&](const process::Region& other) {
    return (other.end == region->start || other.start == region->end) &&
           other.path.find("/dev/nvidia") != std::string::npos;
  };
  if (std::ranges::any_of(regions, borders_on_driver)) {
    member.cause = fmt::format("{:#x} is an address of GPU memory, which the host cannot reach", address);
    member.findings.say("the address is the GPU's: copy the data first, or give it only to a library that knows CUDA");
  } else {
    member.findings.say("the address is reserved but closed to the host, as those of GPU memory are");
  }
}

void inspect_node(const rankstack_host* host, Scene& scene) {
  const bool is_check = scene.occasion == Occasion::health_check;
  if (!is_check && std::ranges::none_of(scene.members, has_driver)) return;
  const dwarf::SymbolizerOptions options = symbolizer_options(static_cast<const Host*>(host)->parameters());
  const safe::Deadline for_sites = scene.deadline.share(50);
  for (Member& member : scene.members) {
    if (!member.has_failed || !has_driver(member)) continue;
    tell_of_address(member);
    const std::optional<cuda::CoreDump> dump = take_dump(member);
    const bool has_fault = dump && !dump->faults.empty();
    const std::optional<LaunchHistory> history = read_launches(member.subject, has_fault, options, for_sites);
    if (has_fault) {
      tell_of_dump(*dump, history.value_or(LaunchHistory()), member);
    } else if (history && !history->error.empty()) {
      tell_of_launches(*history, member);
    } else if (history && !history->is_followed) {
      member.findings.say("launches were not followed, since libcupti was not found or is left to a profiler");
    }
  }
  tell_of_gpus(scene);
}

constexpr Probe operations{{}, inspect_node};

}  // namespace

extern const rankstack_component reporter_half{RANKSTACK_COMPONENT_VERSION, &manifest, nullptr, &operations};

}  // namespace rankstack::mca::probe_cuda
