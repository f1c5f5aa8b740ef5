! Procedures of a module with scalars, strings and arrays of each kind, which end in a crash.
module mesh
  implicit none
contains
  subroutine relax(field, edge, cells, factor, title, converged, shift)
    real(8), intent(inout) :: field(0:, :)
    integer, intent(in) :: cells
    real(8), intent(in) :: edge(cells, -1:1), factor
    character(*), intent(in) :: title
    logical, intent(in) :: converged
    complex(8), intent(in) :: shift
    integer, pointer, volatile :: nowhere => null()
    real, allocatable :: scratch(:), unused(:)

    allocate (scratch(2:cells))
    call random_number(scratch)
    nowhere = cells ! @crash
    if (converged) allocate (unused(1))
    field = factor*sum(edge) + sum(scratch) + real(shift)
    print *, title, field, allocated(unused)
  end subroutine
end module

program heat
  use mesh
  implicit none
  real(8), allocatable :: field(:, :)
  real(8) :: edge(6, 3) = 1
  integer :: cells

  cells = 6 + command_argument_count()
  allocate (field(cells, 4))
  call relax(field, edge, cells, 0.125d0*cells, 'secret-title', cells == 6, cmplx(cells, -2, 8))
  call relax(field, edge, 2, sum(field), 'again', cells == 7, cmplx(1, cells, 8))
end program
