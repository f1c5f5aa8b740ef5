/* sleepers [IDLERS]: has a thread in each kind of wait, one that computes and one that keeps dozing off, until the file
 * "go" exists. It writes its pid to ready.RANK, and exits with 1 if any call was cut short. */
#define _GNU_SOURCE
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <time.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

static atomic_int started;
static atomic_int harmed;
static atomic_int is_over;
static volatile int array_size = 300;

static void* woke(const char* call) {
  if (is_over) return NULL;
  perror(call);
  harmed = 1;
  return NULL;
}

#define WAITER(name, call)          \
  static void* name(void* unused) { \
    (void)unused;                   \
    started++;                      \
    call;                           \
    return woke(#name);             \
  }

static sem_t never;
static int silent_pipe[2];
static struct timespec next_day;
static sigset_t no_signals;

WAITER(in_sleep, sleep(86400))                                                        /* @sleep */
WAITER(in_pause, pause())                                                             /* @pause */
WAITER(in_poll, poll(NULL, 0, 86400000))                                              /* @poll */
WAITER(in_select, select(0, NULL, NULL, NULL, &(struct timeval){86400, 0}))           /* @select */
WAITER(in_epoll, epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 86400000)) /* @epoll */
WAITER(in_semaphore, sem_timedwait(&never, &next_day))                                /* @semaphore */
WAITER(in_sigwait, sigtimedwait(&no_signals, NULL, &(struct timespec){86400, 0}))     /* @sigwait */
WAITER(in_read, harmed = (int)read(silent_pipe[0], &(char){0}, 1))                    /* @read */

/* Its frame has no fixed size, and pause does not save the frame pointer. */
__attribute__((noinline)) void wait_with_array(void) {
  volatile char array[array_size];
  array[0] = 0;
  pause(); /* @array */
  array[0]++;
}
WAITER(in_array, wait_with_array()) /* @array_caller */

/* The same, but nothing on the stack shows where its frame starts, since it was called through a pointer. */
static void* in_own_array(void* unused) {
  volatile char array[array_size];
  array[0] = 0;
  started++;
  pause(); /* @own_array */
  return array[0] == 0 ? woke("in_own_array") : unused;
}

static void wait_in_handler(int signal_number) {
  (void)signal_number;
  started++;
  sleep(86400); /* @handler */
  woke("wait_in_handler");
}

static void* in_handler(void* unused) {
  const stack_t other_stack = {.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
  sigaltstack(&other_stack, NULL);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = wait_in_handler, .sa_flags = SA_ONSTACK}, NULL);
  raise(SIGUSR1); /* @raise */
  return unused;
}

static long now_us(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static void* computes(void* unused) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  started++;
  while (!is_over) continue; /* @computes */
  return unused;
}

static void* dozes(void* unused) {
  const int events = epoll_create1(0);
  started++;
  for (int round = 0; !is_over; round++) {
    for (const long end = now_us() + round % 7 * 200; now_us() < end;) continue;
    const int result = round % 2 ? usleep(20) : epoll_wait(events, &(struct epoll_event){0}, 1, 1);
    if (result != 0) woke("dozes");
  }
  return unused;
}

int main(int argc, char** argv) {
  int rank = 0;
#ifdef WITH_MPI
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#endif
  sem_init(&never, 0, 0);
  next_day.tv_sec = time(NULL) + 86400;
  if (pipe(silent_pipe) != 0) return 2;
  void* (*const routines[])(void*) = {in_sleep, in_pause, in_poll,      in_select, in_epoll, in_semaphore, in_sigwait,
                                      in_read,  in_array, in_own_array, computes,  dozes,    in_handler};
  const int kinds = sizeof routines / sizeof *routines;
  const int count = kinds + (argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0);
  for (int index = 0; index < count; index++) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, routines[index < kinds ? index : index % 8], NULL) != 0) return 2;
  }
  while (started < count) usleep(1000);
  char name[32];
  snprintf(name, sizeof name, "ready.%d", rank);
  FILE* file = fopen(name, "w");
  fprintf(file, "%d\n", getpid());
  fclose(file);

  while (access("go", F_OK) != 0) harmed |= usleep(5000) != 0; /* @main */
  is_over = 1;
  const int status = harmed;
  /* glibc does this with the signal that the agent shares. */
  if (setuid(getuid()) != 0) return 2;
#ifdef WITH_MPI
  MPI_Finalize();
#endif
  return status;
}
