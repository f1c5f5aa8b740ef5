// Where a rank stood in MPI: the calls that it was in, and what is needed to tell whether they can complete.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "mca/record/posting.h"

namespace rankstack::record {

struct Operation {
  std::string function;  // that began it, such as "MPI_Irecv"
  Posting posting;
};

struct Call {
  int thread = 0;
  std::string function;
  int64_t waited_us = 0;
  bool is_polling = false;    // it is called again and again, and nothing has completed
  bool has_returned = false;  // by the time when the rest was read
  bool needs_only_one = false;
  bool has_more = false;  // operations that are not known, or not listed
  std::vector<Operation> operations;

  bool is_finalize() const { return function == "MPI_Finalize"; }
};

struct Lock {
  int target = any;
  bool is_exclusive = false;
};

// Or a window, or a file. Its members are the ranks that list it.
struct Communicator {
  uint64_t id = 0;
  std::string name;
  std::string made_by;  // the function; empty for MPI's own
  int size = 0;
  uint32_t collectives = 0;       // that this rank has begun
  std::vector<Operation> latest;  // of those
  bool is_in_doubt = false;       // one has failed, so the members may have counted differently
  std::vector<Lock> locks;
};

struct Mpi {
  std::vector<Call> calls;
  std::vector<Operation> receives;                                 // posted, and not among the operations of a call
  std::vector<std::shared_ptr<const Communicator>> communicators;  // many ranks have the same
  std::vector<Traffic> traffic;                                    // by peer
  bool has_more_traffic = false;
  bool has_more_receives = false;
  bool has_lost_count = false;  // something has been missed, so the traffic and the receives prove nothing
  bool is_active = false;       // a thread outside these calls may yet begin one
};

}  // namespace rankstack::record
