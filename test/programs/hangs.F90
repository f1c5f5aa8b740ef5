! Ranks 1 and 3 wait for each other, with the binding that F08, MODULE or neither chooses.
program hangs
#if defined(F08)
  use mpi_f08
  implicit none
  type(MPI_Comm) :: rows
  type(MPI_Request) :: request
#else
#if defined(MODULE)
  use mpi
  implicit none
#else
  implicit none
  include 'mpif.h'
#endif
  integer :: rows, request
#endif
  integer :: rank, error
  double precision :: halo(5)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_split(MPI_COMM_WORLD, mod(rank, 2), rank, rows, error)
  call MPI_Comm_set_name(rows, 'rows', error)
  halo = 0
  ! One good message first, which must not be taken for the one that is missing.
  if (rank == 3) call MPI_Send(halo, 5, MPI_DOUBLE_PRECISION, 0, 7, rows, error)
  if (rank == 1) call MPI_Irecv(halo, 5, MPI_DOUBLE_PRECISION, MPI_ANY_SOURCE, 7, rows, request, error)
  if (rank == 1) call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  if (rank == 1) call MPI_Recv(halo, 5, MPI_DOUBLE_PRECISION, 1, 7, rows, MPI_STATUS_IGNORE, error) ! @receive
  if (rank == 3) call MPI_Ssend(halo, 5, MPI_DOUBLE_PRECISION, 0, 8, rows, error) ! @send
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
end program
