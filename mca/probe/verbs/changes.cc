#include "mca/probe/verbs/changes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

namespace rankstack::mca::probe_verbs {
namespace {

// One that is lower has been cleared meanwhile, and has counted that many since.
uint64_t rise(std::optional<uint64_t> before, std::optional<uint64_t> now) {
  if (!before || !now) return 0;
  return *now >= *before ? *now - *before : *now;
}

uint64_t rise_of(const std::string& counter, const Port& before, const Port& now) {
  const auto count = [&](const Port& port) {
    const auto found = port.errors.find(counter);
    return found != port.errors.end() ? std::optional(found->second) : std::nullopt;
  };
  return rise(count(before), count(now));
}

// Such as "100 Gb/sec (4X EDR)".
double speed_of(const Port& port) { return std::strtod(port.rate.c_str(), nullptr); }

// Returns whether there was anything to say.
bool tell_of_link(const Port& before, const Port& now, record::Findings& findings) {
  const size_t said = findings.lines.size();
  uint64_t losses = rise(before.carrier_downs, now.carrier_downs);
  // Soft-RoCE counts it now and then for a port without a cable.
  if (losses == 0 && before.has_link()) losses = rise_of("link_downed", before, now);
  const std::string times = losses == 1 ? "once" : fmt::format("{} times", losses);

  if (!before.is_active() || !now.is_active()) {
    if (before.state == now.state && losses == 0) return false;
    const bool are_losses_news = losses > (now.has_link() ? 0 : 1);
    findings.say(fmt::format("{}; it was {} when the job began{}", now.status(), before.state,
                             are_losses_news ? ", and its link has gone down " + times : ""),
                 before.is_active() || losses > 0);
    return true;
  }
  if (losses > 0) {
    findings.say(fmt::format("{} flapped: its link went down {} since the job began, and it is {} again", now.name(),
                             times, now.state),
                 true);
  }
  if (speed_of(now) > 0 && speed_of(now) < speed_of(before)) {
    findings.say(fmt::format("{} has slowed to {}; it ran at {} when the job began", now.name(), now.rate, before.rate),
                 true);
  }
  return findings.lines.size() != said;
}

void tell_of_counters(const Port& before, const Port& now, record::Findings& findings) {
  std::vector<std::string> risen;
  for (const auto& [counter, count] : now.errors) {
    const uint64_t amount = rise_of(counter, before, now);
    if (amount > 0 && counter != "link_downed") risen.push_back(fmt::format("{} by {}", counter, amount));
  }
  if (risen.empty()) return;
  findings.say(fmt::format("error counters of {} rose since the job began: {}", now.name(), fmt::join(risen, ", ")));
}

}  // namespace

std::set<std::string> tell_of_changes(std::span<const Port> before, std::span<const Port> now,
                                      record::Findings& findings) {
  std::set<std::string> told;
  for (const Port& earlier : before) {
    const auto port = std::ranges::find(now, earlier.key(), &Port::key);
    const bool is_gone = port == now.end();
    // A spare port may count anything.
    if (earlier.is_ignored || (!earlier.has_link() && (is_gone || !port->has_link()))) continue;
    if (is_gone) {
      findings.say(fmt::format("{} is gone; it was {} when the job began", earlier.name(), earlier.state), true);
      continue;
    }
    if (tell_of_link(earlier, *port, findings)) told.insert(port->key());
    tell_of_counters(earlier, *port, findings);
  }
  return told;
}

}  // namespace rankstack::mca::probe_verbs
