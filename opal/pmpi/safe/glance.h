// Puts the books into a sample of the process, with what only the process itself can tell about its threads.
#pragma once

#include <bitset>

#include "opal/pmpi/safe/books.h"
#include "util/safe/function_ref.h"

namespace rankstack::pmpi {

struct Glance {
  int64_t time = 0;  // on the calls' clock
  // These callers have begun or ended a call while the sample was taken, so neither their stacks nor the books show it.
  std::bitset<std::tuple_size_v<decltype(Books::callers)>> has_moved;
  bool has_free_thread = true;  // one that is in no call, and could begin one
};

int64_t time_on_call_clock();

class Glancer {
 public:
  // Before the stacks are copied.
  Glancer();
  // After that. `copy` gets each part of the books that is in use.
  Glance finish(safe::FunctionRef<void(const void* start, size_t size)> copy) const;

 private:
  uint32_t count_ = 0;
  std::array<uint32_t, std::tuple_size_v<decltype(Books::callers)>> marks_;
};

}  // namespace rankstack::pmpi
