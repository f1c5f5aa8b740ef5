/* A small MPI program that hangs: ranks swap their edges in pairs, and rank 3 sends with the wrong tag. */
#include <mpi.h>

enum { edge_tag = 7, edge_size = 5 };

static void exchange(int rank, double* edge) {
  const int partner = rank ^ 1;
  if (rank % 2 == 0) {
    MPI_Recv(edge, edge_size, MPI_DOUBLE, partner, edge_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else {
    const int tag = rank == 3 ? edge_tag + 1 : edge_tag; /* the bug */
    MPI_Ssend(edge, edge_size, MPI_DOUBLE, partner, tag, MPI_COMM_WORLD);
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  double edge[edge_size] = {0};
  exchange(rank, edge);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return 0;
}
