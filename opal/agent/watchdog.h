// Tells the keeper when a thread has been in one MPI call for too long, and when it has moved on. It runs on the
// agent's own thread, and only reads the books.
#pragma once

#include <cstdint>

#include "util/safe/deadline.h"

namespace rankstack::agent {

class Watchdog {
 public:
  // Returns when to look again.
  safe::Deadline look();

 private:
  int64_t last_look_ = 0;
  int64_t awake_since_ = 0;
  bool is_overdue_ = false;
};

}  // namespace rankstack::agent
