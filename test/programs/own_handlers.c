/* own_handlers HOW: rank 1 ends the job from a signal handler of its own, while the others wait in a barrier. */
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static int* volatile nowhere;
static volatile int divisor;
static char* volatile guarded;

static void abort_job(int signal_number) { MPI_Abort(MPI_COMM_WORLD, 50 + signal_number); }

static void leave(int signal_number) { exit(signal_number); }

static void open_page(int signal_number) {
  mprotect(guarded, 1, PROT_READ | PROT_WRITE);
  signal(signal_number, abort_job);
}

static int fail(const char* how) {
  signal(SIGSEGV, abort_job);
  signal(SIGUSR1, abort_job);
  signal(SIGFPE, leave);
  int* cells = nowhere;
  if (strcmp(how, "null") == 0) cells[3] = 1;           /* @null */
  if (strcmp(how, "divide") == 0) return 100 / divisor; /* @divide */

  /* The kernel remembers this fault, and puts it into the context of every later signal. */
  guarded = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  signal(SIGSEGV, open_page);
  *guarded = 1;
  return raise(strcmp(how, "sent") == 0 ? SIGSEGV : SIGUSR1);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Barrier(MPI_COMM_WORLD);
  const int status = rank == 1 ? fail(argv[1]) : 0; /* @main */
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return status;
}
