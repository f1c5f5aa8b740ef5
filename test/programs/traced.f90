! A crash for gfortran's runtime to print.
module halo
  integer, pointer, volatile :: nowhere => null()
contains
  subroutine pack()
    nowhere = 1 ! @fault
  end subroutine
end module

program traced
  use halo
  call pack() ! @call
  print *, 'not reached'
end program
