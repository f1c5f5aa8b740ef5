/* Prints the milliseconds of processor time that MPI_Init takes. Its wall time is mostly sleeps. */
#include <mpi.h>
#include <stdio.h>
#include <time.h>

int main(int argc, char** argv) {
  const clock_t start = clock();
  MPI_Init(&argc, &argv);
  printf("%.2f\n", (double)(clock() - start) * 1000 / CLOCKS_PER_SEC);
  return MPI_Finalize();
}
