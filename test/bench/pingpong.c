/* pingpong: two ranks time their messages, with and without a preloaded agent in turns, and print the nanoseconds of
 * each. dlsym does not see the agent's functions, so it gives MPI's own. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define FUNCTIONS(EACH) \
  EACH(Send) EACH(Recv) EACH(Isend) EACH(Irecv) EACH(Waitall) EACH(Allreduce) EACH(Test) EACH(Wait)
#define MEMBER(name) __typeof__(MPI_##name)*(name);
#define TRACKED(name) MPI_##name,
#define BARE(name) dlsym(RTLD_DEFAULT, "MPI_" #name),

struct Mpi {
  FUNCTIONS(MEMBER)
};

enum { turns = 301, rounds = 2000 };
static int rank;
static double in;
static double out;

static void blocking(const struct Mpi* mpi) {
  for (int round = 0; round < rounds; round++) {
    if (round % 2 == rank) mpi->Send(&out, 1, MPI_DOUBLE, 1 - rank, 1, MPI_COMM_WORLD);
    if (round % 2 != rank) mpi->Recv(&in, 1, MPI_DOUBLE, 1 - rank, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

static void exchange(const struct Mpi* mpi) {
  for (int round = 0; round < rounds; round++) {
    MPI_Request requests[2];
    mpi->Irecv(&in, 1, MPI_DOUBLE, 1 - rank, 1, MPI_COMM_WORLD, &requests[0]);
    mpi->Isend(&out, 1, MPI_DOUBLE, 1 - rank, 1, MPI_COMM_WORLD, &requests[1]);
    mpi->Waitall(2, requests, MPI_STATUSES_IGNORE);
  }
}

static void reduce(const struct Mpi* mpi) {
  for (int round = 0; round < rounds; round++) mpi->Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void test(const struct Mpi* mpi) {
  MPI_Request request;
  mpi->Irecv(&in, 1, MPI_DOUBLE, rank, 2, MPI_COMM_WORLD, &request);
  for (int round = 0, is_done; round < rounds; round++) mpi->Test(&request, &is_done, MPI_STATUS_IGNORE);
  mpi->Send(&out, 1, MPI_DOUBLE, rank, 2, MPI_COMM_WORLD);
  mpi->Wait(&request, MPI_STATUS_IGNORE);
}

static int compare(const void* left, const void* right) {
  return (*(const double*)left > *(const double*)right) - (*(const double*)left < *(const double*)right);
}

static void measure(const char* name, void (*work)(const struct Mpi*)) {
  const struct Mpi ways[2] = {{FUNCTIONS(TRACKED)}, {FUNCTIONS(BARE)}};
  double times[2][turns];
  for (int turn = 0; turn < 2 * turns; turn++) {
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    work(&ways[turn % 2]);
    times[turn % 2][turn / 2] = (MPI_Wtime() - start) * 1e9 / rounds;
  }
  for (int way = 0; way < 2; way++) qsort(times[way], turns, sizeof(double), compare);
  if (rank == 0) printf("%s %.1f %.1f\n", name, times[0][turns / 2], times[1][turns / 2]);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  measure("ping-pong", blocking);
  measure("exchange", exchange);
  measure("allreduce", reduce);
  measure("test", test);
  MPI_Finalize();
  return 0;
}
