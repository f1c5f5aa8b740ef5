#include "mca/probe/verbs/users.h"

#include <fmt/format.h>
#include <linux/capability.h>

#include <algorithm>

#include "mca/probe/devices.h"
#include "mca/probe/verbs/queue_pairs.h"
#include "util/process/byte_size.h"
#include "util/process/number_ranges.h"
#include "util/process/proc_files.h"
#include "util/safe/strings.h"

namespace rankstack::mca::probe_verbs {
namespace {

using process::format_size;

bool uses_verbs(const process::AddressSpace& space, const process::Module& module) {
  const auto is_of_verbs = [](std::string_view path) {
    return safe::is_library(path, "libibverbs") || safe::is_library(path, "librdmacm");
  };
  // These two load libibverbs by themselves.
  return is_of_verbs(module.path) || safe::is_library(module.path, "libnccl") ||
         safe::is_library(module.path, "librccl") || std::ranges::any_of(space.libraries_used_by(module), is_of_verbs);
}

// What has called the program's own code did not fail.
bool has_failed_in_verbs(const Member& member) {
  const process::AddressSpace& space = member.subject.space;
  std::set<const process::Module*> seen{nullptr};
  for (const uint64_t address : member.code) {
    const process::Module* module = space.module_at(address);
    if (!seen.insert(module).second) continue;
    if (uses_verbs(space, *module)) return true;
    if (module->path == space.program_path()) break;
  }
  return false;
}

bool may_lock_all(const Subject& process, std::string_view status) {
  const auto capabilities = safe::parse_number<uint64_t>(process::labelled_word(status, "CapEff:"), 16).value_or(0);
  // Those of a user namespace do not count.
  return (capabilities >> CAP_IPC_LOCK & 1) != 0 &&
         process::read_line("uid_map", process.proc_fd).ends_with(" 4294967295");
}

struct User {
  Member& member;
  std::set<std::string> cards;
  std::vector<QueuePair> pairs{};

  void say(const std::string& text, bool is_fault = false) const { member.findings.say(text, is_fault); }
};

void tell_of_pairs(const User& user) {
  std::map<std::string, std::vector<int>> in_error;
  size_t count = 0;
  for (const QueuePair& pair : user.pairs) {
    if (!pair.is_in_error) continue;
    in_error[pair.device].push_back(static_cast<int>(pair.number));
    ++count;
  }
  user.member.findings.facts.insert({{"queue_pairs", user.pairs.size()}, {"queue_pairs_in_error", count}});
  for (const auto& [device, numbers] : in_error) {
    const bool is_one = numbers.size() == 1;
    user.member.findings.facts[device + "/queue_pairs_in_error"] = process::format_ranges(numbers);
    // Without their numbers, the lines of many ranks are alike.
    user.say(fmt::format("{} on {} {} in an error state",
                         user.member.has_failed
                             ? fmt::format("queue pair{} {}", is_one ? "" : "s", process::format_ranges(numbers, 40))
                             : "queue pairs",
                         device, is_one && user.member.has_failed ? "is" : "are"));
  }
}

class PortTeller {
 public:
  PortTeller(const Fabric& fabric, std::span<const Port> before, const std::set<std::string>& told)
      : fabric_(fabric), before_(before), told_(told) {}

  // Of the devices that the process has open; or of all, if it has failed for want of one.
  void tell(const User& user, bool has_anything_changed) const {
    std::vector<const Port*> active;
    std::vector<const Port*> down;
    for (const Port& port : fabric_.ports) {
      if (port.is_ignored || !concerns(user, port)) continue;
      (port.is_active() ? active : down).push_back(&port);
    }
    const std::string lead =
        user.cards.empty() ? "" : fmt::format("the process has {} open", fmt::join(user.cards, ", "));
    std::vector<std::string> parts;
    if (!lead.empty()) parts.push_back(lead);
    if (!active.empty()) parts.push_back(describe_active(active));
    if (active.empty() && !down.empty()) {
      parts.emplace_back(fabric_.has_active_port() ? "it has no active port there" : "the node has no active port");
    }
    const auto is_as_it_was = [&](const Port& port) { return !concerns(user, port) || is_unchanged(port); };
    if (before_.empty() && !active.empty()) parts.emplace_back("its state when the job began is not known");
    if (!before_.empty() && !has_anything_changed && std::ranges::all_of(fabric_.ports, is_as_it_was)) {
      parts.emplace_back("nothing has changed since the job began");
    }
    if (!parts.empty()) user.say(fmt::format("{}", fmt::join(parts, "; ")));

    for (const Port* port : down) {
      const bool is_used = std::ranges::any_of(
          user.pairs, [&](const QueuePair& pair) { return pair.device == port->device && pair.port == port->number; });
      // Without a baseline, the link may have been lost during the job.
      const bool is_suspect = before_.empty() && port->has_had_link();
      if (told_.contains(port->key()) || !(is_used || is_suspect || active.empty())) continue;
      user.say(port->status() + history_of(*port), is_used || (!user.cards.empty() && !fabric_.has_active_port()));
    }
  }

 private:
  static bool concerns(const User& user, const Port& port) {
    return user.cards.empty() || user.cards.contains(port.device);
  }

  bool is_unchanged(const Port& port) const {
    const auto earlier = std::ranges::find(before_, port.key(), &Port::key);
    const auto essence = [](const Port& of) {
      return std::tie(of.state, of.physical_state, of.rate, of.errors, of.carrier_downs);
    };
    // InfiniBand's counter stops there.
    const auto downed = port.errors.find("link_downed");
    return earlier != before_.end() && essence(*earlier) == essence(port) &&
           (downed == port.errors.end() || downed->second != 255);
  }

  static std::string describe_active(std::span<const Port* const> ports) {
    if (ports.size() == 1) return fmt::format("{} is {}", ports[0]->name(), ports[0]->state);
    return fmt::format("{} ports are ACTIVE", ports.size());
  }

  std::string history_of(const Port& port) const {
    if (std::ranges::count(before_, port.key(), &Port::key) != 0) return ", and was not active when the job began";
    return port.has_had_link() ? ", and once had a link" : "";
  }

  const Fabric& fabric_;
  std::span<const Port> before_;
  const std::set<std::string>& told_;
};

void tell_of_obstacles(const Fabric& fabric, const User& user) {
  if (!fabric.obstacle.empty()) user.say(fabric.obstacle);
  for (const Device& device : fabric.devices) {
    // A process that has a device open has got past what keeps it from others.
    const bool matters = user.cards.empty() || (device.is_broken && user.cards.contains(device.name));
    if (matters && !device.obstacle.empty() && !fabric.is_ignored(device)) user.say(device.obstacle, device.is_broken);
  }
}

}  // namespace

void tell_of_locked_memory(Member& member) {
  // Distributions give 64 KiB or 8 MiB, and MPI registers more than that as it starts.
  constexpr uint64_t least = 64 << 20;
  const int folder = member.subject.proc_fd;
  const std::string status = process::read_text("status", folder);
  const auto limit = process::labelled_number(process::read_text("limits", folder), "Max locked memory");
  const uint64_t pinned = process::labelled_number(status, "VmPin:").value_or(0);
  member.findings.facts["pinned_memory"] = pinned;
  if (!limit || (*limit >= least && pinned < *limit / 10 * 9)) return;
  const char* judgement =
      may_lock_all(member.subject, status) ? "would be too low for RDMA without CAP_IPC_LOCK" : "is too low for RDMA";
  member.findings.say(fmt::format("the locked-memory limit of {} (ulimit -l) {}{}", format_size(*limit), judgement,
                                  pinned > 0 ? fmt::format("; {} is pinned", format_size(pinned)) : ""));
}

void tell_of_users(const Fabric& fabric, std::span<const Port> before, const std::set<std::string>& told,
                   Scene& scene) {
  std::optional<std::multimap<int, QueuePair>> pairs_of_thread;
  for (Member& member : scene.members) {
    User user{member, fabric.devices.empty() ? std::set<std::string>() : open_devices(member.subject).cards};
    if (!user.cards.empty()) {
      member.findings.facts["open"] = fmt::format("{}", fmt::join(user.cards, ","));
      if (!pairs_of_thread) {
        pairs_of_thread.emplace();
        for (QueuePair& pair : list_queue_pairs()) pairs_of_thread->emplace(pair.thread, std::move(pair));
      }
      for (const std::string& thread : process::names_in(fmt::format("/proc/self/fd/{}/..", member.subject.proc_fd))) {
        const auto [first, end] = pairs_of_thread->equal_range(safe::parse_number<int>(thread).value_or(0));
        for (auto each = first; each != end; ++each) user.pairs.push_back(each->second);
      }
    }
    if (member.has_failed && (!user.cards.empty() || has_failed_in_verbs(member))) {
      tell_of_obstacles(fabric, user);
      PortTeller(fabric, before, told).tell(user, !scene.findings.lines.empty());
      if (!fabric.devices.empty()) tell_of_locked_memory(member);
    }
    if (!user.cards.empty()) tell_of_pairs(user);
  }
}

}  // namespace rankstack::mca::probe_verbs
