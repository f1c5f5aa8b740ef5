/* all_ranks [RANK]: every rank crashes at one line, but for RANK, which crashes at another. */
#include <mpi.h>
#include <stdlib.h>

static int* volatile nowhere;

__attribute__((noinline)) void common(void) { *nowhere = 1; /* @common */ }
__attribute__((noinline)) void odd(void) { *nowhere = 2; /* @odd */ }

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Barrier(MPI_COMM_WORLD);
  if (argc > 1 && rank == atoi(argv[1])) odd();
  common();
  return 0;
}
