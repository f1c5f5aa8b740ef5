// Tells a deadlock from a job that is only slow, and finds the ranks that hold the others up.
#pragma once

#include <string>
#include <unordered_map>

#include "opal/analysis/hang/rank_table.h"

namespace rankstack::analysis {

// A call that is younger may be just about to return.
inline constexpr int64_t settling_time_us = 500'000;

struct Hang {
  enum class Kind : uint8_t { none, waiting, stalled, deadlock };
  static constexpr std::array<std::string_view, 4> kind_names{"running", "waiting", "stalled", "deadlock"};

  Kind kind = Kind::none;
  std::vector<int> ranks;   // as in the verdict
  std::vector<int> behind;  // they wait for those

  // Of a deadlock: its ranks by why they are stuck, and those in MPI_Finalize that they wait for.
  std::vector<int> on_cycles;
  std::vector<int> disagreeing;
  std::vector<int> abandoned;  // or they wait for themselves
  std::vector<int> finalizing;
  std::vector<int> cycle;  // a shortest one, each rank waiting for the next
  std::vector<std::string> near_misses;

  // Those that keep their call from returning; true if they will forever.
  std::unordered_map<const record::Operation*, bool> obstacles;

  std::string_view name() const { return kind_names[static_cast<size_t>(kind)]; }
};

// Each call is taken to have lasted `extra_us` longer than it has.
Hang find_hang(const RankTable& ranks, int64_t extra_us = 0);

// Whether the record shows no deadlock, but only because some calls are too young to be sure of.
bool deserves_second_look(const record::Record& record);

}  // namespace rankstack::analysis
