#include "opal/analysis/first_cause.h"

#include <algorithm>
#include <map>

#include "opal/analysis/call_path.h"

namespace rankstack::analysis {
namespace {

using record::Fate;

// How far the clocks of two nodes may differ before the order of their events misleads.
constexpr int64_t clock_tolerance_us = 500'000;

struct Suspect : Sighting {
  bool may_be_teardown;  // a launcher that ends the job for another node's sake brings about the same
  // Consequences count only if there is nothing else, and a rank's child after even those.
  int tier() const { return process->is_child ? 2 : static_cast<int>(process->event.is_consequence); }
  int64_t time() const { return process->event.time_us; }
};

std::vector<Suspect> list_suspects(std::span<const record::Record> records) {
  std::vector<Suspect> suspects;
  for (const record::Record& record : records) {
    for (const record::Process& process : record.processes) {
      const record::Event& event = process.event;
      if (record::is_failure(event.fate) || event.fate == Fate::terminated) {
        suspects.push_back(
            {{&record, &process}, event.is_with_whole_node || event.is_fatal_error || event.fate == Fate::terminated});
      }
    }
  }
  return suspects;
}

// Within a node the order is exact.
const Suspect& find_first(const std::vector<Suspect>& suspects) {
  std::map<std::string_view, const Suspect*> first_on_host;
  for (const Suspect& suspect : suspects) {
    const Suspect*& first = first_on_host[suspect.record->host];
    if (first == nullptr || std::pair(suspect.tier(), suspect.time()) < std::pair(first->tier(), first->time()))
      first = &suspect;
  }
  const auto order = [](const auto& entry) {
    const Suspect& suspect = *entry.second;
    return std::pair(suspect.tier(), suspect.time() + (suspect.may_be_teardown ? clock_tolerance_us : 0));
  };
  return *std::ranges::min_element(first_on_host, {}, order)->second;
}

std::vector<Step> path_of(const Sighting& sighting) {
  const auto& threads = sighting.process->threads;
  return threads.empty() ? std::vector<Step>()
                         : call_path(*sighting.record, sighting.record->stacks[threads[0].stack], Fate::crash);
}

// Under Open MPI 5, ranks abort at their broken connections before the SIGTERM that was meant for all has reached them.
void add_nodes_that_followed(std::span<const record::Record> records, std::vector<Sighting>& causes) {
  for (const record::Record& record : records) {
    if (record.processes.empty() || !record.processes[0].event.is_consequence) continue;
    for (const record::Process& process : record.processes) {
      if (process.event.is_consequence || process.event.fate == Fate::running) causes.push_back({&record, &process});
    }
  }
}

}  // namespace

bool has_running(const record::Record& record) {
  return std::ranges::any_of(record.processes,
                             [](const record::Process& each) { return each.event.fate == Fate::running; });
}

std::vector<Sighting> find_first_failures(std::span<const record::Record> records) {
  const std::vector<Suspect> suspects = list_suspects(records);
  if (suspects.empty()) return {};
  const Suspect& first = find_first(suspects);
  const Fate fate = first.process->event.fate;
  const std::vector<Step> first_path = path_of(first);
  const bool is_whole_node = !has_running(*first.record);

  std::map<std::pair<const record::Record*, size_t>, bool> is_same_place;
  const auto shares_blame = [&](const Suspect& suspect) {
    if (suspect.process->event.fate != fate || suspect.tier() != first.tier()) return false;
    if (suspect.record == first.record) return true;
    if (fate == Fate::lost && suspect.may_be_teardown) return false;
    // A failed rank is held until its record is written, so nothing before then can have followed from its end. mpirun
    // passes a time limit on to one node after another.
    if (suspect.time() <= first.record->time_us || (fate == Fate::terminated && is_whole_node)) return true;
    if (!record::is_own_doing(fate) || first_path.empty() || suspect.process->threads.empty()) return false;
    const auto [known, is_new] = is_same_place.try_emplace({suspect.record, suspect.process->threads[0].stack});
    if (is_new) known->second = path_of(suspect) == first_path;
    return known->second;
  };

  std::vector<Sighting> causes{first};
  for (const Suspect& suspect : suspects) {
    if (&suspect != &first && shares_blame(suspect)) causes.push_back(suspect);
  }
  if (fate == Fate::terminated && is_whole_node && first.tier() == 0) add_nodes_that_followed(records, causes);
  return causes;
}

}  // namespace rankstack::analysis
