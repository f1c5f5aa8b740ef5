// Records where each rank is bound, and speaks of cores that ranks share and of devices that are far from them.
#include "mca/probe/probe.h"

#include <fmt/format.h>

#include <algorithm>

#include "mca/probe/devices.h"
#include "mca/probe/hwloc/manifest.h"
#include "mca/probe/hwloc/topology.h"
#include "util/process/number_ranges.h"
#include "util/process/proc_files.h"
#include "util/safe/strings.h"

namespace rankstack::mca::probe_hwloc {
namespace {

struct Binding {
  Member* member;
  std::vector<int> cpus;
  OpenDevices devices;
  Place place{};
};

std::string list(const std::set<int>& numbers) { return process::format_ranges({numbers.begin(), numbers.end()}); }

// Such as "core 3" or "cores 0-1".
std::string name(std::string_view kind, const std::set<int>& numbers) {
  return fmt::format("{}{} {}", kind, numbers.size() == 1 ? "" : "s", list(numbers));
}

std::string describe(const Place& place) {
  return fmt::format("{} of {}", name("NUMA node", place.numa_nodes), name("package", place.packages));
}

bool overlap(const std::set<int>& left, const std::set<int>& right) {
  return std::ranges::any_of(left, [&](int each) { return right.contains(each); });
}

// That of the main thread, which is what a launcher binds.
std::vector<Binding> read_bindings(Scene& scene) {
  constexpr int most_cpus = 1 << 16;
  std::vector<Binding> bindings;
  for (Member& member : scene.members) {
    const std::string status = process::read_text("../../status", member.subject.proc_fd);
    const std::string_view cpus = process::labelled_word(status, "Cpus_allowed_list:");
    if (cpus.empty()) continue;
    member.findings.facts["cpus"] = std::string(cpus);
    bindings.push_back({&member, process::parse_ranges(cpus, most_cpus, most_cpus), open_devices(member.subject)});
  }
  return bindings;
}

// Ranks that are not bound at all are where their owner has left them.
void tell_of_shared_cores(const Topology& topology, std::span<const Binding> bindings) {
  std::map<std::set<int>, std::vector<const Binding*>> by_cores;
  for (const Binding& binding : bindings) {
    const size_t count = binding.place.cpu_count;
    if (binding.member->subject.rank >= 0 && count > 0 && count < topology.whole.cpu_count)
      by_cores[binding.place.cores].push_back(&binding);
  }
  for (const auto& [cores, bound] : by_cores) {
    size_t ranks = 0;
    for (const auto& [others, there] : by_cores) ranks += std::ranges::includes(cores, others) ? there.size() : 0;
    if (ranks <= cores.size()) continue;
    const std::string line = fmt::format("{} ranks share {}", ranks, name("core", cores));
    for (const Binding* binding : bound) binding->member->findings.say(line);
  }
}

// Libraries open every device and then use the nearest, so only that one counts.
void tell_of_distance(const Binding& binding, const std::set<std::string>& open,
                      const std::map<std::string, Place>& known, std::string_view kind) {
  record::Findings& findings = binding.member->findings;
  std::vector<std::string> far;
  bool is_any_near = false;
  for (const auto& [device, place] : known) {
    if (!open.contains(device) || place.cpu_count == 0) continue;
    const bool is_near = overlap(place.packages, binding.place.packages);
    const char* near = overlap(place.numa_nodes, binding.place.numa_nodes) ? "same NUMA node" : "same package";
    findings.facts[device + "/distance"] = is_near ? near : "other package";
    is_any_near |= is_near;
    if (!is_near) far.push_back(fmt::format("{} is on {}", device, describe(place)));
  }
  if (is_any_near || far.empty()) return;
  findings.say(fmt::format("bound to {}, far from its {}: {}", describe(binding.place), kind, fmt::join(far, ", ")));
}

void tell_of_node(const Topology& topology, const Binding& own, record::Findings& findings) {
  const auto count = [](size_t number, const char* kind) {
    return fmt::format("{} {}{}", number, kind, number == 1 ? "" : "s");
  };
  const Place& whole = topology.whole;
  findings.say(fmt::format("{}, {}, {}, {}", count(whole.packages.size(), "package"),
                           count(whole.numa_nodes.size(), "NUMA node"), count(whole.cores.size(), "core"),
                           count(whole.cpu_count, "hardware thread")));
  for (const auto& [kind, devices] : {std::pair("network card", &topology.cards), std::pair("GPU", &topology.gpus)}) {
    for (const auto& [device, place] : *devices) {
      findings.say(fmt::format("{} {} is on {}", kind, device, describe(place)));
      findings.facts[device + "/numa_nodes"] = list(place.numa_nodes);
    }
  }
  if (own.place.cpu_count == whole.cpu_count) return findings.say("this process is not bound");
  findings.say(fmt::format("this process is bound to {}, on {}", name("core", own.place.cores), describe(own.place)));
}

void inspect_node(const rankstack_host* host, Scene& scene) {
  std::vector<Binding> bindings = read_bindings(scene);
  const bool is_check = scene.occasion == Occasion::health_check;
  const bool has_devices = is_check || std::ranges::any_of(bindings, [](const Binding& each) {
                             return !each.devices.cards.empty() || !each.devices.gpus.empty();
                           });
  if (bindings.empty() || (bindings.size() == 1 && !has_devices && !bindings[0].member->has_failed)) return;

  const std::chrono::milliseconds time(safe::parse_number<int>(host->parameter(host, patience.name)).value_or(0));
  const auto topology = load_topology(has_devices, safe::Deadline::after(is_check ? std::chrono::minutes(1) : time));
  record::Facts& facts = scene.findings.facts;
  if (!topology) {
    facts["obstacle"] = "the topology could not be loaded in time";
    if (is_check) scene.findings.say("the topology could not be loaded");
    return;
  }
  const Place& whole = topology->whole;
  facts.insert({{"packages", whole.packages.size()},
                {"numa_nodes", whole.numa_nodes.size()},
                {"cores", whole.cores.size()},
                {"cpus", whole.cpu_count}});
  for (Binding& binding : bindings) {
    binding.place = topology->place_of(binding.cpus);
    if (binding.place.cpu_count == 0) continue;
    binding.member->findings.facts.insert(
        {{"cores", list(binding.place.cores)}, {"numa_nodes", list(binding.place.numa_nodes)}});
    tell_of_distance(binding, binding.devices.cards, topology->cards, "network card");
    tell_of_distance(binding, binding.devices.gpus, topology->gpus, "GPU");
  }
  tell_of_shared_cores(*topology, bindings);
  if (is_check) tell_of_node(*topology, bindings[0], scene.findings);
}

const char* query(const rankstack_host* /*host*/) { return library_problem(); }

constexpr Probe operations{{}, inspect_node};

}  // namespace

extern const rankstack_component reporter_half{RANKSTACK_COMPONENT_VERSION, &manifest, query, &operations};

}  // namespace rankstack::mca::probe_hwloc
