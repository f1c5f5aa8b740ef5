// The queue pairs of programs, from the kernel's own list. Nothing is asked of the programs' contexts.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace rankstack::mca::probe_verbs {

struct QueuePair {
  std::string device;
  int port = 0;  // 0 until it has one
  uint32_t number = 0;
  int thread = 0;  // that made it
  bool is_in_error = false;
};

// One whose thread has ended, or is of another pid namespace, is left out.
std::vector<QueuePair> list_queue_pairs();

}  // namespace rankstack::mca::probe_verbs
