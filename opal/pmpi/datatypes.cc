#include "opal/pmpi/datatypes.h"

#include "util/safe/scoped_pages.h"

namespace rankstack::pmpi {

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
}

}  // namespace rankstack::pmpi
