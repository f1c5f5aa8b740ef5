/* Uses so little of MPI that the linker would drop it for a library that seemed to offer the same, and calls
 * MPI_Finalize by a way that no preloaded library sees. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <rankstack/stacktrace.h>

int main(int argc, char** argv) {
  if (opal_util_register_stackhandlers() != 0 || MPI_Init(&argc, &argv) != 0) return 1;
  int (*finalize)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "MPI_Finalize");
  return finalize();
}
