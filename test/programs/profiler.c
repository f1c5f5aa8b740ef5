/* A profiling tool, to be preloaded or linked. It says what it sees, and has messages of its own. */
#include <mpi.h>
#include <stdio.h>

static MPI_Comm own;
static int barriers;

int MPI_Init_thread(int* argc, char*** argv, int wanted, int* given) {
  const int error = PMPI_Init_thread(argc, argv, wanted, given);
  PMPI_Comm_dup(MPI_COMM_WORLD, &own);
  return error;
}

int MPI_Barrier(MPI_Comm communicator) {
  barriers++;
  return PMPI_Barrier(communicator);
}

int MPI_Recv(void* buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm communicator,
             MPI_Status* status) {
  MPI_Request request;
  printf("profiler: receive of tag %d\n", tag);
  fflush(stdout);
  PMPI_Irecv(buffer, count, type, source, tag, communicator, &request);
  return PMPI_Wait(&request, status);
}

int MPI_Finalize(void) {
  int total = 0;
  PMPI_Allreduce(&barriers, &total, 1, MPI_INT, MPI_SUM, own);
  printf("profiler: %d barriers\n", total);
  return PMPI_Finalize();
}
