// Puts the books into a sample of the process, with what only the process itself can tell about its threads.
#pragma once

#include <bitset>

#include "opal/pmpi/safe/books.h"
#include "util/safe/function_ref.h"

namespace rankstack::pmpi {

struct Glance {
  int64_t start = 0;  // of the sample, on the calls' clock
  int64_t time = 0;
  // These callers have begun or ended a call while the sample was taken, so only a glimpse goes with their stack.
  std::bitset<std::tuple_size_v<decltype(Books::callers)>> has_moved;
  bool has_free_thread = true;  // one that is in no call, and could begin one
};

int64_t time_on_call_clock();

// For a running thread, while its stack is sampled.
void take_glimpse();

class Glancer {
 public:
  // Before the stacks are copied.
  Glancer();
  // After that. `copy` gets each part of the books that is in use.
  Glance finish(safe::FunctionRef<void(const void* start, size_t size)> copy) const;

 private:
  int64_t start_ = time_on_call_clock();
  uint32_t count_ = 0;
  std::array<uint32_t, std::tuple_size_v<decltype(Books::callers)>> marks_;
};

}  // namespace rankstack::pmpi
