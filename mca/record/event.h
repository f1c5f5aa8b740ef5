// What happened to a process, and when. The agent uses this part of the record too.
#pragma once

#include <cstdint>
#include <optional>

#include "mca/record/fate.h"
#include "mca/record/signal.h"

namespace rankstack::record {

struct Event {
  Fate fate = Fate::crash;
  Signal signal;                // its number is 0 if there was none, or it is not known
  std::optional<int> status;    // the code of an abort, or the status of an exit
  bool is_fatal_error = false;  // an abort that the program did not ask for
  bool is_consequence = false;  // it only followed from what happened to another process
  // Of a lost rank: it went first, but no other of its node outlived it. So the launcher may have killed them all.
  bool is_with_whole_node = false;
  bool is_after_gpu_failure = false;  // an exit that is a failure for that reason, and not for want of MPI_Finalize
  int64_t time_us = 0;                // since 1970; 0 if unknown

  // Such a process gets a report of its own.
  bool is_own_failure() const { return is_own_doing(fate) && !is_consequence; }
};

}  // namespace rankstack::record
