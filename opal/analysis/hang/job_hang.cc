#include "opal/analysis/hang/job_hang.h"

#include "opal/analysis/hang/hang_text.h"

namespace rankstack::analysis {
namespace {

using record::Fate;
using Kind = Hang::Kind;

// Each rank as it was last seen, with its calls if they were ever seen.
JobHang judge(std::span<const record::Record> records, bool prefers_alarms) {
  JobHang found;
  std::unordered_map<int, size_t> place_of_rank;
  const auto worth = [&](const Sighting& each) {
    return std::pair(prefers_alarms && each.record->alarm,
                     each.process->mpi || each.process->event.fate == Fate::stopped);
  };
  for (const record::Record& record : records) {
    for (const record::Process& process : record.processes) {
      const std::optional<int> rank = process.own_rank();
      if (!rank) continue;
      const Sighting sighting{&record, &process};
      const size_t place = place_of_rank.try_emplace(*rank, found.basis.size()).first->second;
      if (place == found.basis.size()) found.basis.push_back(sighting);
      if (worth(sighting) >= worth(found.basis[place])) found.basis[place] = sighting;
    }
  }
  const RankTable ranks(found.basis);
  found.hang = find_hang(ranks);
  found.summary = describe_hang(found.hang, ranks);
  return found;
}

// A deadlock lasts, so it outweighs what was said later.
JobHang recall(std::span<const record::Record> records) {
  JobHang found;
  for (const record::Record& record : records) {
    const auto* name = std::ranges::find(Hang::kind_names, record.told.kind);
    const auto kind = static_cast<Kind>(name - Hang::kind_names.begin());
    if (name == Hang::kind_names.end() || (found.hang.kind == Kind::deadlock && kind != Kind::deadlock)) continue;
    found = {.hang = {.kind = kind, .ranks = record.told.ranks, .cycle = record.told.cycle},
             .summary = record.told.summary};
  }
  return found;
}

bool comes_first(const JobHang& found, std::span<const record::Record> records, const record::Process& failed) {
  const record::Event& event = failed.event;
  const bool is_deadlock = found.hang.kind == Kind::deadlock;
  if (event.fate == Fate::terminated && is_deadlock) return true;
  if (found.alarm == nullptr || event.time_us < found.alarm->time_us) return false;
  if (is_deadlock || found.alarm->ends_job) return true;
  // A slow rank may catch up, and one that then fails says more than that it was slow.
  return !event.is_own_failure() && (event.fate != Fate::lost || failed.cause.empty()) &&
         std::ranges::any_of(records, &record::Record::follows_alarm);
}

}  // namespace

JobHang find_job_hang(std::span<const record::Record> records, std::span<const Sighting> causes) {
  const record::Alarm* alarm = nullptr;
  bool has_calls = false;
  bool has_other_records = false;
  for (const record::Record& record : records) {
    if (record.alarm) alarm = &*record.alarm;
    has_other_records |= !record.alarm;
    has_calls |=
        std::ranges::any_of(record.processes, [](const record::Process& each) { return each.mpi.has_value(); });
  }
  const bool has_failed = !causes.empty() && causes[0].process->event.fate != Fate::terminated;
  if (has_failed && alarm == nullptr) return {};

  // The last that was seen may prove more than the watchdog could, unless it is of the watchdog's own teardown.
  const bool was_ended = alarm != nullptr && alarm->ends_job;
  JobHang found = has_calls ? judge(records, was_ended || has_failed) : recall(records);
  if (has_calls && alarm != nullptr && has_other_records && !was_ended && !has_failed &&
      found.hang.kind != Kind::deadlock) {
    found = judge(records, true);
  }
  if (alarm != nullptr && found.hang.kind == Kind::none) {
    found.hang.kind = Kind::waiting;
    found.summary = describe_passed_hang(*alarm);
  }
  found.alarm = alarm;
  found.is_verdict =
      found.hang.kind != Kind::none && (causes.empty() || comes_first(found, records, *causes[0].process));
  return found;
}

}  // namespace rankstack::analysis
