! endings HOW RANK: as endings.c, from Fortran. It is built with -cpp, and with -DF08 for mpi_f08.
program endings
#ifdef F08
  use mpi_f08
  implicit none
#else
  implicit none
  include 'mpif.h'
#endif
  character(32) :: how, chosen
  integer :: rank, size, error, wanted

  call get_command_argument(1, how)
  call get_command_argument(2, chosen)
  read (chosen, *) wanted
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, size, error)
  if (rank == wanted) then
    if (how == 'abort') call MPI_Abort(MPI_COMM_WORLD, 3, error) ! @abort
    if (how == 'fatal') call MPI_Send(rank, 1, MPI_INTEGER, size, 0, MPI_COMM_WORLD, error) ! @fatal
    if (how == 'exit') error stop 5 ! @exit
  end if
  call MPI_Barrier(MPI_COMM_WORLD, error) ! @barrier
  call MPI_Finalize(error)
end program
