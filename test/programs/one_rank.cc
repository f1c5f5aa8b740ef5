// As one_rank.c, through a template and a member function. Without WITH_MPI, the process is rank 0.
#ifdef WITH_MPI
#include <mpi.h>
#endif

#include <cstdlib>

namespace solver {

template <class T>
struct Grid {
  [[gnu::always_inline]] void store(T value) const {
    *cells = value;  // @fault
  }
  [[gnu::noinline]] int update(int value) const {
    store(value);  // @inlined_call
    return value + 1;
  }

  volatile T* volatile cells = nullptr;
};

}  // namespace solver

int main(int argc, char** argv) {
  int rank = 0;
#ifdef WITH_MPI
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#endif
  if (argc > 1 && rank == std::atoi(argv[1])) {
    rank = solver::Grid<long>().update(rank);  // @call
  }
#ifdef WITH_MPI
  MPI_Bcast(&rank, 1, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
#endif
  return rank < 0 ? 1 : 0;
}
