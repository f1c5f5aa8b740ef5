// The analysis against a search of all that small random programs can still do. All records are generated.
#include <gmock/gmock.h>

#include <set>

#include "opal/analysis/hang/hang.h"
#include "test/hang/simulation.h"

namespace rankstack::test {
namespace {

using analysis::Hang;

std::vector<Simulation> run_at_random(const Program& program, std::mt19937& random, size_t most_steps) {
  std::vector<Simulation> history{Simulation(program)};
  const bool delays_messages = random() % 2 == 0;
  for (auto next = history.back().successors(); !next.empty() && history.size() <= most_steps;
       next = history.back().successors()) {
    // Messages are often left on their way for as long as anything else can happen.
    const auto is_delivery = [&](const Simulation& each) { return each.travelling() < history.back().travelling(); };
    if (delays_messages && !std::ranges::all_of(next, is_delivery)) std::erase_if(next, is_delivery);
    history.push_back(next[random() % next.size()]);
  }
  return history;
}

Hang analyse(const std::vector<record::Process>& processes, int size, bool has_slow_network) {
  std::vector<record::Record> records(processes.size());
  std::vector<analysis::Sighting> sightings(processes.size());
  for (size_t index = 0; index < processes.size(); ++index) {
    records[index] = {.size = size, .host = has_slow_network ? std::to_string(index) : "all"};
    sightings[index] = {&records[index], &processes[index]};
  }
  return analysis::find_hang(analysis::RankTable(sightings));
}

Hang analyse(const Simulation& state, int size) {
  std::vector<record::Process> processes(size);
  for (int rank = 0; rank < size; ++rank) processes[rank] = state.capture(rank, false);
  return analyse(processes, size, false);
}

std::vector<int> stuck_ranks(const Hang& hang) {
  std::vector<int> ranks;
  if (hang.kind == Hang::Kind::deadlock) std::ranges::merge(hang.ranks, hang.behind, std::back_inserter(ranks));
  return ranks;
}

// By rank: the furthest that it gets in any order of events.
std::vector<int> furthest_positions(const Simulation& start, int size) {
  std::vector<int> furthest(size);
  std::set<Simulation> seen{start};
  for (std::vector<const Simulation*> left{&*seen.begin()}; !left.empty();) {
    const Simulation& state = *left.back();
    left.pop_back();
    for (int rank = 0; rank < size; ++rank) furthest[rank] = std::max(furthest[rank], state.position(rank));
    for (Simulation& next : state.successors()) {
      if (const auto [entry, is_new] = seen.insert(std::move(next)); is_new) left.push_back(&*entry);
    }
  }
  return furthest;
}

std::vector<int> unfinished_ranks(const Simulation& end, int size) {
  std::vector<int> ranks;
  for (int rank = 0; rank < size; ++rank) {
    if (!end.is_finalizing(rank)) ranks.push_back(rank);
  }
  return ranks;
}

TEST(HangProperty, NoRankThatCanGoOnIsCalledStuckWheneverEachWasCaptured) {
  int claims = 0;
  for (unsigned seed = 0; seed < 12'000; ++seed) {
    std::mt19937 random(seed);
    const Program program = random_program(random, seed % 4 == 0);
    const int size = static_cast<int>(program.size());
    const std::vector<Simulation> history = run_at_random(program, random, random() % 50);
    std::vector<record::Process> processes;
    std::vector<int> positions;
    const bool is_apart = seed % 3 != 0;
    for (int rank = 0; rank < size; ++rank) {
      const Simulation& seen = is_apart && random() % 3 == 0 ? history[random() % history.size()] : history.back();
      positions.push_back(seen.position(rank));
      if (random() % 20 != 0) processes.push_back(seen.capture(rank, is_apart));
    }
    const std::vector<int> stuck = stuck_ranks(analyse(processes, size, is_apart));
    if (stuck.empty()) continue;
    ++claims;
    const std::vector<int> furthest = furthest_positions(history.back(), size);
    for (const int rank : stuck) ASSERT_EQ(furthest[rank], positions[rank]) << "seed " << seed << ", rank " << rank;
  }
  EXPECT_GT(claims, 500);
}

TEST(HangProperty, APlainDeadlockIsBlamedOnItsCyclesAndOnThoseLeftByMpiFinalize) {
  int deadlocks = 0;
  for (unsigned seed = 0; seed < 2000; ++seed) {
    std::mt19937 random(seed);
    const Program program = random_program(random, true);
    const int size = static_cast<int>(program.size());
    const Simulation end = run_at_random(program, random, SIZE_MAX).back();
    std::vector<int> blamed;
    for (const int rank : unfinished_ranks(end, size)) {
      std::vector<int> reached = end.awaited_by(rank);
      const bool is_left = std::ranges::any_of(reached, [&](int other) { return end.is_finalizing(other); });
      for (size_t next = 0; next < reached.size(); ++next) {
        for (const int other : end.awaited_by(reached[next])) {
          if (std::ranges::count(reached, other) == 0) reached.push_back(other);
        }
      }
      if (is_left || std::ranges::count(reached, rank) != 0) blamed.push_back(rank);
    }
    const Hang hang = analyse(end, size);
    ASSERT_EQ(stuck_ranks(hang), unfinished_ranks(end, size)) << "seed " << seed;
    if (blamed.empty()) continue;
    ++deadlocks;
    ASSERT_EQ(hang.ranks, blamed) << "seed " << seed;
  }
  EXPECT_GT(deadlocks, 500);
}

// The counts cannot always tell which of several pending receives a message has gone to.
TEST(HangProperty, NearlyEveryOtherDeadlockIsFound) {
  int deadlocks = 0;
  int found = 0;
  for (unsigned seed = 0; seed < 2000; ++seed) {
    std::mt19937 random(seed);
    const Program program = random_program(random, false);
    const int size = static_cast<int>(program.size());
    const Simulation end = run_at_random(program, random, SIZE_MAX).back();
    deadlocks += unfinished_ranks(end, size).empty() ? 0 : 1;
    found += analyse(end, size).kind == Hang::Kind::deadlock ? 1 : 0;
  }
  EXPECT_GT(deadlocks, 500);
  EXPECT_GE(found, deadlocks * 95 / 100) << "of " << deadlocks;
}

}  // namespace
}  // namespace rankstack::test
