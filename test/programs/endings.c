/* endings HOW RANK: that rank, or with "all" every rank, ends the job in some way, while the others wait in a barrier.
 * Each rank first writes its pid to the file ready.RANK. */
#define _GNU_SOURCE
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int* volatile nowhere;
static int rank;
static const char* how;

static int is(const char* name) { return strcmp(how, name) == 0; }

static void touch(const char* stem, int number) {
  char name[64];
  char draft[64];
  snprintf(name, sizeof name, "%s.%d", stem, number);
  snprintf(draft, sizeof draft, "draft.%d", number);
  FILE* file = fopen(draft, "w");
  fprintf(file, "%d\n", getpid());
  fclose(file);
  rename(draft, name);
}

static void wait_for_file(const char* name) {
  while (access(name, F_OK) != 0) usleep(2000); /* @poll */
}

static void wait_for_all(const char* stem, int size) {
  char name[64];
  for (int other = 0; other < size; other++) {
    snprintf(name, sizeof name, "%s.%d", stem, other);
    wait_for_file(name);
  }
}

static void on_sigterm(int signal_number) {
  touch("handled", rank);
  if (is("catches_and_succeeds")) _exit(0);
  if (is("catches_and_fails")) exit(4);
  if (is("catches_and_aborts")) MPI_Abort(MPI_COMM_WORLD, 4);
  if (is("catches_and_raises")) {
    signal(signal_number, SIG_DFL);
    raise(signal_number);
  }
}

static void finalize(void) { MPI_Finalize(); }

static void on_mpi_error(MPI_Comm* communicator, int* error, ...) {
  MPI_Abort(*communicator, 3); /* @handler */
  *error = 0;
}

__attribute__((noinline)) static void use_up_memory(void) {
  for (int count = 0; count < 1024; count++) memset(nowhere = malloc(1 << 20), 1, 1 << 20);
}

__attribute__((noinline)) static void end_the_job(int size) {
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(on_mpi_error, &handler);
  if (is("fatal_but_handled")) MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  MPI_Errhandler_free(&handler);
  if (is("crash")) *nowhere = 1;                                                  /* @crash */
  if (is("abort")) MPI_Abort(MPI_COMM_WORLD, 3);                                  /* @abort */
  if (strstr(how, "fatal")) MPI_Send(&size, 1, MPI_INT, size, 0, MPI_COMM_WORLD); /* @fatal */
  if (is("exit")) exit(5);                                                        /* @exit */
  if (is("exit_now")) _exit(6);                                                   /* @exit_now */
  if (is("exit_unseen")) syscall(SYS_exit_group, 7);
  if (is("vanish")) raise(SIGKILL);
  if (is("use_up_memory")) use_up_memory();
  if (is("sleep") || strstr(how, "catches") || is("is_undumpable")) wait_for_file("go"); /* @sleep */
  if (is("catches_and_aborts_later")) {
    sleep(2);
    MPI_Abort(MPI_COMM_WORLD, 3); /* @abort_later */
  }
}

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  how = argv[1];
  if (is("finalizes_at_exit")) atexit(finalize);
  const char* launched_as = getenv("OMPI_COMM_WORLD_RANK") ? getenv("OMPI_COMM_WORLD_RANK") : getenv("PMI_RANK");
  if (is("exit_early") && strcmp(launched_as, argv[2]) == 0) exit(8); /* @exit_early */
  MPI_Init(&argc, &argv);
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (strstr(how, "catches")) signal(SIGTERM, on_sigterm);
  if (is("is_undumpable")) prctl(PR_SET_DUMPABLE, 0);
  /* Open MPI 4.1 may crash if a TCP connection reaches a rank that is still in MPI_Init. */
  touch("started", rank);
  wait_for_all("started", size);
  /* Over TCP, this connects each rank to the next. */
  MPI_Sendrecv_replace(&argc, 1, MPI_INT, (rank + 1) % size, 0, (rank + size - 1) % size, 0, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
  touch("ready", rank);

  if (strcmp(argv[2], "all") == 0 || rank == atoi(argv[2])) {
    wait_for_all("ready", size);
    end_the_job(size); /* @end */
    if (is("return")) return 0;
  }
  MPI_Barrier(MPI_COMM_WORLD); /* @barrier */

  if (is("forks")) {
    if (fork() == 0) exit(1);
    while (wait(NULL) > 0) continue;
  }
  if (is("finalizes_at_exit")) return 0;
  MPI_Finalize();
  if (is("ends_main_thread")) pthread_exit(NULL);
  if (is("execs") || is("catches_and_execs")) execlp("true", "true", NULL);
  return 0;
}
