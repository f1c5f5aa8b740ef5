#include "opal/pmpi/datatypes.h"

#include <span>

#include "util/safe/scoped_pages.h"

namespace rankstack::pmpi {
namespace {

HandleTable<int64_t, 3>* type_sizes;

void clear_callers_of(Word handle) {
  for (Caller& caller : std::span(books->callers).first(books->counts.callers)) {
    if (caller.last_datatype.load(std::memory_order_relaxed) == handle)
      caller.last_datatype.store(0, std::memory_order_relaxed);
  }
}

}  // namespace

bool start_datatypes() {
  type_sizes = safe::map_for_good<HandleTable<int64_t, 3>>();
  if (type_sizes == nullptr || services.type_f2c == nullptr) return type_sizes != nullptr;
  // Open MPI's own have the first of Fortran's numbers, after that of MPI_DATATYPE_NULL. An unused one gives null.
  constexpr int most_predefined = 128;
  for (int number = 1; number < most_predefined; ++number) {
    const Word handle = services.type_f2c(number);
    if (handle != 0 && handle != services.type_f2c(0)) learn_datatype(handle);
  }
  return true;
}

void learn_datatype(Word handle) {
  int64_t size = -1;
  services.type_size(handle, &size);
  type_sizes->insert(handle, size);
  clear_callers_of(handle);
}

void forget_datatype(Word handle) {
  type_sizes->erase(handle);
  clear_callers_of(handle);
}

void look_up_datatype(Caller& caller, Word handle) {
  caller.last_datatype.store(handle, std::memory_order_relaxed);
  // MPICH's own have it in their handle.
  if (abi.handle_size == 4 && handle >> 24 == 0x4c) {
    caller.last_size = static_cast<int64_t>(handle >> 8 & 0xff);
  } else {
    const uint32_t slot = type_sizes->find(handle);
    caller.last_size = slot != type_sizes->absent ? type_sizes->values[slot] : -1;
  }
}

}  // namespace rankstack::pmpi
