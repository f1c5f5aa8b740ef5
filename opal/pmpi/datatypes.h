// The sizes of datatypes. MPI cannot be asked at the time of a call, since a bad handle would then fail in the wrong
// function.
#pragma once

#include "opal/pmpi/arguments.h"

namespace rankstack::pmpi {

inline HandleTable<int64_t, 3>* type_sizes;

// Returns false if there is no memory.
bool start_datatypes();

// For a handle that MPI has accepted.
void learn_datatype(Word handle);

// -1 if it is not known.
[[gnu::always_inline]] inline int64_t bytes_of(const Arguments& arguments, char count, char type) {
  if (!arguments.has(count)) return -1;
  const Word handle = arguments.handle(type);
  int64_t size = -1;
  // MPICH's own have it in their handle.
  if (abi.handle_size == 4 && handle >> 24 == 0x4c) {
    size = static_cast<int64_t>(handle >> 8 & 0xff);
  } else if (const uint32_t slot = type_sizes->find(handle); slot != type_sizes->absent) {
    size = type_sizes->values[slot];
  }
  int64_t bytes = -1;
  return size < 0 || __builtin_mul_overflow(size, arguments.count(count), &bytes) || bytes < 0 ? -1 : bytes;
}

}  // namespace rankstack::pmpi
