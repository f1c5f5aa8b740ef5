// The ranks that the analysis of a hang has, one sighting of each, in rising order. A rank's place is its node in the
// wait-for graph.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "opal/analysis/first_cause.h"

namespace rankstack::analysis {

class RankTable {
 public:
  using Place = uint32_t;

  explicit RankTable(std::vector<Sighting> sightings) : sightings_(std::move(sightings)) {
    std::ranges::sort(sightings_, {}, [](const Sighting& each) { return each.process->rank; });
    for (const Sighting& sighting : sightings_) {
      ranks_.push_back(sighting.process->rank.value_or(0));
      job_size_ = std::max({job_size_, sighting.record->size.value_or(0), ranks_.back() + 1});
    }
  }

  Place size() const { return ranks_.size(); }
  int job_size() const { return job_size_; }
  int rank(Place place) const { return ranks_[place]; }
  const Sighting& operator[](Place place) const { return sightings_[place]; }

  // Null if its calls are not known.
  const record::Mpi* mpi(Place place) const {
    const std::optional<record::Mpi>& known = sightings_[place].process->mpi;
    return known ? &*known : nullptr;
  }

  // It has not been running, so the time that it has spent in a call says nothing.
  bool is_frozen(Place place) const {
    const record::Fate fate = sightings_[place].process->event.fate;
    return fate == record::Fate::stopped || fate == record::Fate::unresponsive;
  }

  std::optional<Place> find(int rank) const {
    const auto found = std::ranges::lower_bound(ranks_, rank);
    return found != ranks_.end() && *found == rank ? std::optional<Place>(found - ranks_.begin()) : std::nullopt;
  }

 private:
  std::vector<Sighting> sightings_;
  std::vector<int> ranks_;
  int job_size_ = 0;
};

// Null if the rank does not list it.
inline const record::Communicator* find_communicator(const record::Mpi& mpi, uint64_t id) {
  const auto found = std::ranges::find(mpi.communicators, id, &record::Communicator::id);
  return found != mpi.communicators.end() ? found->get() : nullptr;
}

}  // namespace rankstack::analysis
