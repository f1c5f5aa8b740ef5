! As one_rank.c. gfortran's runtime installs signal handlers of its own.
module grid
  implicit none
  integer, pointer, volatile :: nowhere => null()
contains
  subroutine update(value)
    integer, intent(in) :: value
    nowhere = value ! @fault
  end subroutine
end module

program one_rank
  use grid
  implicit none
  include 'mpif.h'
  integer :: error, rank, failing
  character(8) :: argument

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call get_command_argument(1, argument)
  read (argument, *) failing
  if (rank == failing) then
    call update(rank) ! @call
  end if
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
end program
