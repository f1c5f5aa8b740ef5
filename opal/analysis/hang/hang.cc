#include "opal/analysis/hang/hang.h"

#include <set>

#include "opal/analysis/hang/near_misses.h"
#include "opal/analysis/hang/waits.h"

namespace rankstack::analysis {
namespace {

using Place = RankTable::Place;
using Marks = WaitGraph::Marks;
using Nodes = WaitGraph::Nodes;

class HangFinder {
 public:
  HangFinder(const RankTable& ranks, int64_t extra_us) : ranks_(ranks), extra_us_(extra_us), waits_(ranks, extra_us) {}

  Hang find() {
    const Marks stuck = waits_.graph.find_stuck();
    const WaitGraph::Core core = waits_.graph.find_core(stuck);
    Nodes deadlocked = places_where([&](Place place) { return core.nodes[place] && !is_finalizing(place); });
    if (!deadlocked.empty() && were_stuck_together(deadlocked)) {
      describe_deadlock(stuck, core, deadlocked);
    } else {
      describe_delay();
    }
    for (const Waits::Obstacle& obstacle : waits_.obstacles) {
      const record::Mpi& mpi = *ranks_.mpi(obstacle.place);
      if (mpi.calls.size() > 1 || mpi.calls[0].operations.size() > 1)
        hang_.obstacles[obstacle.operation] = stuck[obstacle.node];
    }
    return std::move(hang_);
  }

 private:
  Nodes places_where(const auto& test) const {
    Nodes places;
    for (Place place = 0; place < ranks_.size(); ++place) {
      if (test(place)) places.push_back(place);
    }
    return places;
  }

  std::vector<int> ranks_of(const Nodes& places) const {
    std::vector<int> ranks(places.size());
    std::ranges::transform(places, ranks.begin(), [&](Place place) { return ranks_.rank(place); });
    return ranks;
  }

  std::span<const record::Call> calls_of(Place place) const {
    return ranks_.mpi(place) != nullptr ? ranks_.mpi(place)->calls : std::span<const record::Call>();
  }

  bool is_finalizing(Place place) const {
    return !calls_of(place).empty() && std::ranges::all_of(calls_of(place), &record::Call::is_finalize);
  }

  // Not in a call such as MPI_Isend, or a collective of its own.
  bool needs_others(Place place, const record::Call& call) const {
    if (call.has_returned) return false;
    return call.is_finalize() || call.has_more || call.is_polling ||
           std::ranges::any_of(call.operations, [&](const record::Operation& operation) {
             const record::Communicator* communicator =
                 find_communicator(*ranks_.mpi(place), operation.posting.communicator);
             return operation.posting.need != record::Need::nothing &&
                    (communicator == nullptr || communicator->size > 1);
           });
  }

  // Nodes are captured at different moments, and their clocks differ.
  bool were_stuck_together(const Nodes& places) const {
    int64_t last_start = 0;
    int64_t first_capture = INT64_MAX;
    for (const Place place : places) {
      const int64_t captured = ranks_[place].process->event.time_us;
      first_capture = std::min(first_capture, captured);
      for (const record::Call& call : calls_of(place))
        last_start = std::max(last_start, captured - call.waited_us - extra_us_);
    }
    return last_start <= first_capture;
  }

  void describe_deadlock(const Marks& stuck, const WaitGraph::Core& core, const Nodes& deadlocked) {
    hang_.kind = Hang::Kind::deadlock;
    hang_.ranks = ranks_of(deadlocked);
    hang_.behind = ranks_of(places_where([&](Place place) { return stuck[place] && !core.nodes[place]; }));

    Marks disagrees(ranks_.size());
    std::set<const Disagreement*> disagreements;
    std::vector<Waits::Obstacle> obstacles;
    for (const Waits::Obstacle& obstacle : waits_.obstacles) {
      if (!core.nodes[obstacle.place] || !stuck[obstacle.node]) continue;
      obstacles.push_back(obstacle);
      if (obstacle.disagreement == nullptr) continue;
      disagrees[obstacle.place] = true;
      disagreements.insert(obstacle.disagreement);
    }
    hang_.near_misses = describe_near_misses(ranks_, waits_.matcher, obstacles);

    for (const Place place : deadlocked) {
      if (core.on_cycle[place] && hang_.cycle.empty())
        hang_.cycle = ranks_of(waits_.graph.find_cycle(place, core.nodes));
      std::vector<int>& others = disagrees[place] ? hang_.disagreeing : hang_.abandoned;
      (core.on_cycle[place] ? hang_.on_cycles : others).push_back(ranks_.rank(place));
    }
    Nodes awaited = waits_.graph.find_reached(deadlocked, Marks(ranks_.size()));
    for (const Disagreement* disagreement : disagreements) {
      for (const auto& side : disagreement->sides) {
        for (const int rank : side.second) awaited.push_back(ranks_.find(rank).value_or(0));
      }
    }
    std::ranges::sort(awaited);
    awaited.erase(std::unique(awaited.begin(), awaited.end()), awaited.end());
    std::erase_if(awaited, [&](Place place) { return !stuck[place] || !is_finalizing(place); });
    hang_.finalizing = ranks_of(awaited);
  }

  void describe_delay() {
    const auto has_waited = [&](const record::Call& call) {
      return !call.has_returned && call.waited_us + extra_us_ >= settling_time_us;
    };
    Marks is_held_up(ranks_.size());
    for (Place place = 0; place < ranks_.size(); ++place) {
      is_held_up[place] =
          !ranks_.is_frozen(place) &&
          std::ranges::any_of(calls_of(place), [&](const record::Call& call) { return needs_others(place, call); });
    }
    Nodes waiting = places_where(
        [&](Place place) { return !ranks_.is_frozen(place) && std::ranges::any_of(calls_of(place), has_waited); });
    if (waiting.empty()) return;

    // MPI_Finalize waits for all that are not in it.
    Nodes stalled = std::ranges::any_of(waiting, [&](Place place) { return is_finalizing(place); })
                        ? places_where([](Place /*place*/) { return true; })
                        : waits_.graph.find_reached(waiting, is_held_up);
    std::erase_if(stalled, [&](Place place) {
      return is_held_up[place] || (ranks_.mpi(place) == nullptr && !ranks_.is_frozen(place));
    });
    hang_.kind = stalled.empty() ? Hang::Kind::waiting : Hang::Kind::stalled;
    hang_.ranks = ranks_of(stalled.empty() ? waiting : stalled);
    std::erase_if(waiting, [&](Place place) { return !is_held_up[place]; });
    if (!stalled.empty()) hang_.behind = ranks_of(waiting);

    // While a slow rank explains the wait, a message with another tag is most likely one for later.
    std::vector<Waits::Obstacle> obstacles;
    std::ranges::copy_if(waits_.obstacles, std::back_inserter(obstacles), [&](const Waits::Obstacle& obstacle) {
      return stalled.empty() || obstacle.disagreement != nullptr;
    });
    hang_.near_misses = describe_near_misses(ranks_, waits_.matcher, obstacles);
  }

  const RankTable& ranks_;
  int64_t extra_us_;
  Waits waits_;
  Hang hang_;
};

}  // namespace

Hang find_hang(const RankTable& ranks, int64_t extra_us) { return HangFinder(ranks, extra_us).find(); }

bool deserves_second_look(const record::Record& record) {
  std::vector<Sighting> sightings;
  for (const record::Process& process : record.processes) {
    if (process.own_rank()) sightings.push_back({&record, &process});
  }
  const RankTable ranks(std::move(sightings));
  // More of its ranks, or of those behind it, may be young too.
  const Hang now = find_hang(ranks);
  const Hang soon = find_hang(ranks, settling_time_us);
  return soon.kind == Hang::Kind::deadlock && (now.kind != soon.kind || now.ranks != soon.ranks);
}

}  // namespace rankstack::analysis
