// A small MPI program with a bug: rank 2 has no network device, and uses it all the same.
#include <mpi.h>

struct Device {
  long attributes[4];
  int port_count;

  [[gnu::always_inline]] int bind_port(int port) const { return port % port_count; }
};

class Fabric {
 public:
  [[gnu::noinline]] explicit Fabric(int rank);
  int port;
};

Fabric::Fabric(int rank) {
  static Device present{{}, 2};
  Device* volatile device = rank == 2 ? nullptr : &present;
  port = device->bind_port(rank);  // NOLINT: the bug
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  Fabric fabric(rank);
  MPI_Bcast(&fabric.port, 1, MPI_INT, 2, MPI_COMM_WORLD);
  MPI_Finalize();
}
