// The MPI calls of a job as rows of a table, with one row for all ranks whose call reads the same.
#pragma once

#include "opal/analysis/hang/hang.h"

namespace rankstack::analysis {

struct CallRow {
  std::vector<int> ranks;
  std::string function;
  std::string details;  // such as: from 3, tag 7, communicator "rows", 8 bytes
  std::string place;    // such as "halo.f90:88"; may be empty
  bool is_cause = false;
  // Of the first rank; null in a row from a log.
  const record::Mpi* mpi = nullptr;
  const record::Call* call = nullptr;
};

// The hang's cycle comes first, in its order, then its other ranks and those that failed, then the rest.
std::vector<CallRow> make_call_rows(std::span<const Sighting> sightings, const Hang& hang);

// Unlike its need, this still holds once a send is buffered, or while it is only being begun.
inline bool is_message(const record::Posting& posting) {
  return posting.tag != record::none && posting.need != record::Need::lock;
}

// Such as: communicator "rows"; or: window from MPI_Win_create (4 ranks).
std::string name_communicator(const record::Mpi& mpi, uint64_t id);

}  // namespace rankstack::analysis
