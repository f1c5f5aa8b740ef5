#include "mca/probe/verbs/health.h"

#include <fmt/format.h>

#include <algorithm>

#include "mca/probe/verbs/queue_pairs.h"
#include "util/process/number_ranges.h"

namespace rankstack::mca::probe_verbs {
namespace {

std::string describe(const Port& port) {
  std::string text = fmt::format("{}, {}", port.status(), port.link_layer);
  if (!port.interface.empty()) text += " on " + port.interface;
  // That of a port without a link is only a default.
  if (port.physical_state == "LinkUp") text += ", " + port.rate;
  if (port.mtu != 0) text += fmt::format(", MTU {}", port.mtu);
  if (!port.lid.empty() || !port.gid.empty()) text += port.lid.empty() ? ", GID " + port.gid : ", LID " + port.lid;
  return text;
}

void tell_of_port(const Port& port, record::Findings& findings) {
  const bool is_lost = !port.is_active() && !port.is_ignored && port.has_had_link();
  findings.say(describe(port) + (is_lost ? "; it once had a link" : "") + (port.is_ignored ? "; ignored" : ""),
               is_lost);
  std::vector<std::string> counts;
  for (const auto& [counter, count] : port.errors) {
    if (count > 0) counts.push_back(fmt::format("{} {}", counter, count));
  }
  if (!counts.empty()) findings.say(fmt::format("{} has counted {}", port.name(), fmt::join(counts, ", ")));
}

void tell_of_pairs(record::Findings& findings) {
  std::map<std::pair<std::string, int>, std::vector<int>> in_error;
  for (const QueuePair& pair : list_queue_pairs()) {
    if (pair.is_in_error) in_error[{pair.device, pair.thread}].push_back(static_cast<int>(pair.number));
  }
  for (const auto& [whose, numbers] : in_error) {
    findings.say(fmt::format("thread {} has queue pairs on {} in an error state: {}", whose.second, whose.first,
                             process::format_ranges(numbers, 40)));
  }
}

}  // namespace

void tell_of_health(const Fabric& fabric, record::Findings& findings) {
  const auto has_ports_that_count = [&](const Device& device) { return !fabric.is_ignored(device); };
  if (!fabric.obstacle.empty()) findings.say(fabric.obstacle);
  if (!fabric.has_active_port() && std::ranges::any_of(fabric.devices, has_ports_that_count)) {
    findings.say("the node has no active port", true);
  }
  for (const Device& device : fabric.devices) {
    if (!device.obstacle.empty()) findings.say(device.obstacle, device.is_broken && has_ports_that_count(device));
  }
  for (const Port& port : fabric.ports) tell_of_port(port, findings);
  if (!fabric.devices.empty()) tell_of_pairs(findings);
}

}  // namespace rankstack::mca::probe_verbs
