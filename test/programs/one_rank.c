/* one_rank RANK: that rank writes through a null pointer, in an inlined function. With no such rank the job is
 * healthy, and ends with the status in its second argument. */
#include <mpi.h>
#include <stdlib.h>

static int* volatile nowhere;

static inline __attribute__((always_inline)) void store(int* cell, int value) { *cell = value; /* @fault */ }

__attribute__((noinline)) int update(int value) {
  store(nowhere, value); /* @inlined_call */
  return value + 1;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == atoi(argv[1])) {
    rank = update(rank); /* @call */
  }
  MPI_Bcast(&rank, 1, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return argc > 2 ? atoi(argv[2]) : 0;
}
