#include "mca/probe/cuda/xids.h"

#include <fmt/format.h>

#include <algorithm>

#include "util/safe/strings.h"

namespace rankstack::mca::probe_cuda {
namespace {

struct Meaning {
  int number;
  const char* words;
  bool is_of_hardware;
};

constexpr std::array meanings{
    Meaning{13, "an exception in a kernel", false},      Meaning{31, "a page fault of the GPU", false},
    Meaning{43, "the GPU stopped a program", false},     Meaning{48, "a double-bit ECC error", true},
    Meaning{64, "memory could not be retired", true},    Meaning{74, "an NVLink error", true},
    Meaning{79, "the GPU has fallen off the bus", true}, Meaning{94, "a contained ECC error", true},
    Meaning{95, "an uncontained ECC error", true},       Meaning{119, "the GPU's own processor does not answer", true}};

struct Xid {
  std::string gpu;  // by its PCI address
  int number;
  int64_t age_us;
};

// A record reads "4,812,55010203,-;NVRM: Xid (PCI:0000:3b:00): 79, ...", with the microseconds since the boot.
std::optional<std::vector<Xid>> read_xids() {
  const safe::ScopedFd log = safe::open_file("/dev/kmsg", O_RDONLY | O_NONBLOCK);
  if (!log) return std::nullopt;
  const auto now =
      std::chrono::duration_cast<std::chrono::microseconds>(std::chrono::steady_clock::now().time_since_epoch());
  std::vector<Xid> xids;
  std::vector<char> buffer(16 << 10);
  safe::for_each_piece(log.get(), '\n', buffer, [&](std::string_view text) {
    std::string_view head = safe::take_field(text, ";");
    if (!safe::take_prefix(text, "NVRM: Xid (PCI:")) return;
    for (int field = 0; field < 2; ++field) safe::take_field(head, ",");
    const auto time = safe::parse_number<int64_t>(safe::take_field(head, ","));
    std::string_view gpu = safe::take_field(text, ")");
    text = safe::skip(text, 2);
    const auto number = safe::parse_number<int>(safe::take_field(text, ","));
    if (time && number) xids.push_back({std::string(safe::take_field(gpu, ". ")) + ".0", *number, now.count() - *time});
  });
  return xids;
}

}  // namespace

void tell_of_xids(const std::set<std::string>& open, Scene& scene) {
  const bool is_check = scene.occasion == Occasion::health_check;
  const std::optional<std::vector<Xid>> xids = read_xids();
  if (!xids) {
    scene.findings.facts["xids"] = "unknown";
    if (is_check) scene.findings.say("Xid events are not known, since /dev/kmsg may not be read");
    return;
  }
  int64_t job_age_us = 0;
  for (const Member& member : scene.members) {
    if (member.started_us != 0) job_age_us = std::max(job_age_us, safe::time_of_day_us() - member.started_us);
  }
  std::map<std::pair<std::string, int>, std::pair<uint64_t, int64_t>> seen;
  for (const auto& [gpu, number, age_us] : *xids) {
    if (!is_check && (age_us > job_age_us || (!open.empty() && !open.contains(gpu)))) continue;
    auto& [count, latest_age_us] = seen[{gpu, number}];
    ++count;
    latest_age_us = age_us;
  }
  for (const auto& [event, times] : seen) {
    const auto* meaning = std::ranges::find(meanings, event.second, &Meaning::number);
    const bool is_known = meaning != meanings.end();
    scene.findings.facts[fmt::format("{}/xid/{}", event.first, event.second)] = times.first;
    scene.findings.say(
        fmt::format("Xid {} on {}{}, {}", event.second, event.first,
                    is_known ? fmt::format(" ({})", meaning->words) : "",
                    is_check ? fmt::format("last {} s ago", times.second / std::micro::den) : "since the job began"),
        !is_check && is_known && meaning->is_of_hardware);
  }
}

}  // namespace rankstack::mca::probe_cuda
