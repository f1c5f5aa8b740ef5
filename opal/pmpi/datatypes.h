// The sizes of datatypes. MPI cannot be asked at the time of a call, since a bad handle would then fail in the wrong
// function.
#pragma once

#include "opal/pmpi/arguments.h"
#include "opal/pmpi/safe/books.h"

namespace rankstack::pmpi {

// Returns false if there is no memory.
bool start_datatypes();

// For a handle that MPI has accepted.
void learn_datatype(Word handle);

// Before it is freed.
void forget_datatype(Word handle);

void look_up_datatype(Caller& caller, Word handle);

// -1 if it is not known.
[[gnu::always_inline]] inline int64_t bytes_of(Caller& caller, const Arguments& arguments, char count, char type) {
  if (!arguments.has(count)) return -1;
  const Word handle = arguments.handle(type);
  if (handle != caller.last_datatype.load(std::memory_order_relaxed)) [[unlikely]]
    look_up_datatype(caller, handle);
  int64_t bytes = -1;
  return __builtin_mul_overflow(caller.last_size, arguments.count(count), &bytes) || (bytes | caller.last_size) < 0
             ? -1
             : bytes;
}

}  // namespace rankstack::pmpi
