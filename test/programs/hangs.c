/* hangs HOW: four ranks, which deadlock or are only slow. A slow rank goes on once there is a file named go. Those that
 * have nothing else to do wait in a barrier. Each rank first writes its pid to the file ready.RANK. */
#include <mpi.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

enum { large = 1 << 20 };
static int rank;
static int size;
static int word;
static int out[large];
static int in[large];
static int* volatile nowhere;

static void be_slow(void) {
  while (access("go", F_OK) != 0) usleep(2000); /* @slow */
}

static void receive(int from, int tag) {
  MPI_Recv(&word, 1, MPI_INT, from, tag, WORLD, IGNORE); /* @receive */
  word = 0;
}

static void send(int to, int tag) { MPI_Send(&rank, 1, MPI_INT, to, tag, WORLD); }

/* Deadlocks. */

static void head_to_head(void) {
  if (rank % 2 == 1) receive(4 - rank, 7);
}

static void ring(void) { MPI_Send(out, large, MPI_INT, (rank + 1) % size, 5, WORLD); /* @ring */ }

static void small_ring(void) { MPI_Send(out, 32768, MPI_INT, (rank + 1) % size, 5, WORLD); }

static void tags(void) {
  MPI_Comm rows;
  MPI_Comm_split(WORLD, rank % 2, -rank, &rows);
  MPI_Comm_set_name(rows, "rows");
  if (rank == 1) MPI_Recv(&word, 1, MPI_INT, 0, 7, rows, IGNORE); /* @tags_receive */
  if (rank == 3) MPI_Ssend(&word, 1, MPI_INT, 1, 8, rows);        /* @tags_send */
}

/* The message with the wrong tag leaves at once, and many good ones follow it. */
static void eager_tags(void) {
  for (int step = 0; step < 20; step++) {
    if (rank == 0) send(1, step);
    if (rank == 1) receive(0, step + 1);
  }
}

/* Rank 1 has had its own message, and only its send is not complete. */
static void exchange_tags(void) {
  MPI_Sendrecv(out, 20000, MPI_INT, rank ^ 1, 0, in, 20000, MPI_INT, rank ^ 1, rank == 0 ? 1 : 0, WORLD, IGNORE);
}

/* One of many fields is never sent. */
static void fields(void) {
  MPI_Request requests[12];
  for (int tag = 0; tag < 12; tag++) MPI_Irecv(&in[tag], 1, MPI_INT, (rank + 1) % size, tag, WORLD, &requests[tag]);
  for (int tag = 0; tag < 12; tag++) {
    if (tag != 2) send((rank + 3) % size, tag);
  }
  MPI_Waitall(12, requests, MPI_STATUSES_IGNORE);
}

static void other_communicator(void) {
  MPI_Comm copy;
  MPI_Comm_dup(WORLD, &copy);
  if (rank == 0) MPI_Send(&word, 1, MPI_INT, 1, 7, copy);
  if (rank == 1) receive(0, 7);
}

static void skipped(void) {
  if (rank != 2) MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD);
}

/* Rank 2 leaves for MPI_Finalize. */
static void skipped_last(void) {
  if (rank != 2) MPI_Barrier(WORLD);
  MPI_Finalize();
  exit(0);
}

static void roots(void) { MPI_Bcast(out, large, MPI_INT, rank == 2 ? 3 : 2, WORLD); }

/* The root waits for data that the others do not have, and they then wait for the root. */
static void sizes(void) {
  MPI_Gather(out, rank == 0 ? 4 : 0, MPI_INT, in, 4, MPI_INT, 0, WORLD);
  if (rank != 0) receive(0, 1);
}

static void split(void) {
  MPI_Comm half;
  MPI_Comm_split(WORLD, rank / 2, rank, &half);
  if (rank == 3) MPI_Recv(&word, 1, MPI_INT, 0, 1, half, IGNORE);
  MPI_Barrier(half);
}

static void creation(void) {
  MPI_Comm copy;
  if (rank == 1) receive(0, 1);
  MPI_Comm_dup(WORLD, &copy);
}

static void between_groups(void) {
  MPI_Comm half;
  MPI_Comm both;
  MPI_Comm_split(WORLD, rank / 2, rank, &half);
  MPI_Intercomm_create(half, 0, WORLD, rank < 2 ? 2 : 0, 9, &both);
  if (rank % 2 == 1) MPI_Recv(&word, 1, MPI_INT, 1, 7, both, IGNORE);
}

/* Ranks 1 and 3 get all but one of their messages. */
static void wait_all(void) {
  MPI_Request requests[4];
  if (rank % 2 == 0) {
    send(1, 1);
    send(3, 1);
    return;
  }
  MPI_Irecv(&in[0], 1, MPI_INT, 0, 1, WORLD, &requests[0]);
  MPI_Irecv(&in[1], 1, MPI_INT, 2, 1, WORLD, &requests[1]);
  MPI_Isend(out, 1, MPI_INT, 0, 3, WORLD, &requests[2]);
  MPI_Irecv(&in[2], 1, MPI_INT, 4 - rank, 2, WORLD, &requests[3]);
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE); /* @wait_all */
}

static void wait_for_either(int first, int second) {
  MPI_Request requests[2];
  int index;
  MPI_Irecv(&in[0], 1, MPI_INT, first, 1, WORLD, &requests[0]);
  MPI_Irecv(&in[1], 1, MPI_INT, second, 1, WORLD, &requests[1]);
  MPI_Waitany(2, requests, &index, IGNORE);
  MPI_Cancel(&requests[1 - index]);
  MPI_Wait(&requests[1 - index], IGNORE);
}

static void wait_any(void) {
  if (rank == 0) wait_for_either(1, 2);
  if (rank == 1 || rank == 2) receive(0, 1);
}

static void wait_collective(void) {
  MPI_Request request;
  if (rank == 1) receive(0, 1);
  MPI_Ibarrier(WORLD, &request);
  MPI_Wait(&request, IGNORE);
}

static void wildcard(void) { receive(rank == 0 ? MPI_ANY_SOURCE : 0, MPI_ANY_TAG); }

static void finalized(void) {
  if (rank == 1) receive(2, 7);
  MPI_Finalize();
  exit(0);
}

static void itself(void) {
  if (rank == 2) receive(2, 7);
  if (rank != 2) be_slow();
}

static MPI_Win make_window(void) {
  MPI_Win window;
  int* base;
  MPI_Win_allocate(sizeof *base, 1, MPI_INFO_NULL, WORLD, &base, &window);
  MPI_Win_set_name(window, "grid");
  return window;
}

static void fence(void) {
  MPI_Win window = make_window();
  MPI_Win_fence(0, window);
  if (rank == 1) receive(0, 1);
  MPI_Win_fence(0, window);
}

static void lock(void) {
  MPI_Win window = make_window();
  if (rank == 3) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Put(&rank, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
    MPI_Win_flush(0, window);
    send(1, 1);
    receive(1, 2);
  } else if (rank == 1) {
    receive(3, 1);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
  }
}

static void file(void) {
  MPI_File output;
  MPI_File_open(WORLD, "field.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &output);
  if (rank == 1) receive(0, 1);
  MPI_File_set_size(output, 64);
}

static void* receive_on_thread(void* tag) {
  int own;
  MPI_Recv(&own, 1, MPI_INT, 4 - rank, *(int*)tag, WORLD, IGNORE);
  return NULL;
}

static void threads_joined(void) {
  static int thread_tags[2] = {1, 2};
  pthread_t threads[2];
  if (rank % 2 == 0) return;
  for (int index = 0; index < 2; index++) pthread_create(&threads[index], NULL, receive_on_thread, &thread_tags[index]);
  for (int index = 0; index < 2; index++) pthread_join(threads[index], NULL);
}

/* Slow jobs. */

static void slow(void) {
  if (rank == 2) be_slow();
}

static void slow_half(void) {
  if (rank >= 2) be_slow();
}

static void slow_before_finalize(void) {
  slow();
  MPI_Finalize();
  exit(0);
}

static void stopped(void) {
  if (rank == 2) raise(SIGSTOP);
}

static void slow_wildcard(void) {
  if (rank == 0) receive(MPI_ANY_SOURCE, 1);
  if (rank == 0) send(1, 1);
  if (rank == 1) receive(0, 1);
  slow();
  if (rank == 2) send(0, 1);
}

static void slow_any(void) {
  if (rank == 0) wait_for_either(1, 2);
  if (rank == 0) send(1, 1);
  if (rank == 1) receive(0, 1);
  slow();
  if (rank == 2) send(0, 1);
}

/* Ranks 0 and 1 have each other's first message, and rank 1 is a step ahead. */
static void slow_halo(void) {
  slow();
  for (int step = 0; step < 3; step++) {
    MPI_Request requests[4];
    for (int side = 0; side < 2; side++) {
      const int peer = (rank + (side == 0 ? 1 : 3)) % 4;
      MPI_Irecv(&in[side * large / 2], large / 2, MPI_INT, peer, 1, WORLD, &requests[side]);
      MPI_Isend(out, step == 0 ? large / 2 : 1, MPI_INT, peer, 1, WORLD, &requests[2 + side]);
    }
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  }
}

static void* send_on_thread(void* unused) {
  be_slow();
  send(3, 7);
  return unused;
}

static void threads_slow(void) {
  pthread_t thread;
  if (rank == 1) pthread_create(&thread, NULL, send_on_thread, NULL);
  head_to_head();
  if (rank == 3) send(1, 7);
  if (rank == 1) pthread_join(thread, NULL);
}

static void poll_for(int from) {
  MPI_Request request;
  MPI_Irecv(&word, 1, MPI_INT, from, 1, WORLD, &request);
  for (int is_done = 0; !is_done;) MPI_Test(&request, &is_done, IGNORE);
}

static void polling(void) {
  if (rank == 0) poll_for(2);
  for (int has_come = 0; rank % 2 == 1 && !has_come; usleep(1000)) MPI_Iprobe(2, 1, WORLD, &has_come, IGNORE);
  if (rank % 2 == 1) receive(2, 1);
  slow();
  for (int other = 0; rank == 2 && other < 4; other++) {
    if (other != 2) send(other, 1);
  }
}

static void polling_each_other(void) {
  send(rank ^ 1, 2);
  poll_for(rank ^ 1);
}

static void slow_sum(void* from, void* into, int* count, MPI_Datatype* type) {
  (void)from, (void)into, (void)count, (void)type;
  be_slow();
}

static void slow_collective(void) {
  MPI_Op sum;
  MPI_Op_create(slow_sum, 1, &sum);
  MPI_Allreduce(out, in, 1, MPI_INT, sum, WORLD);
}

/* The copy into the receiver's buffer stops at a page that it may not write to. */
static char* stuck_page;

static void unblock_page(int signal) {
  (void)signal;
  be_slow();
  mprotect(stuck_page, 4096, PROT_READ | PROT_WRITE);
}

/* Rank 1 is told that its message has left, and then waits for the answer. */
static void transfer(void) {
  if (rank == 1) MPI_Send(out, 8, MPI_INT, 3, 7, WORLD);
  if (rank == 1) receive(3, 7);
  if (rank != 3) return;
  stuck_page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  signal(SIGSEGV, unblock_page);
  MPI_Recv(stuck_page, 8, MPI_INT, 1, 7, WORLD, IGNORE);
  send(1, 7);
}

static int send_late(MPI_Comm communicator, int key, void* value, void* state) {
  (void)communicator, (void)key, (void)value, (void)state;
  be_slow();
  send(1, 7);
  return MPI_SUCCESS;
}

static void slow_callback(void) {
  int key;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, send_late, &key, NULL);
  if (rank == 2) MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
  finalized();
}

/* Healthy jobs, in which nobody is in one call for long. */

static void busy(void) {
  for (int step = 0; step < 50; step++) {
    if (rank == step % 4) usleep(50000);
    MPI_Barrier(WORLD);
  }
}

static void chatter(void) {
  for (int is_over = 0; !is_over;) {
    const int is_told = access("go", F_OK) == 0;
    MPI_Allreduce(&is_told, &is_over, 1, MPI_INT, MPI_MAX, WORLD);
  }
}

static void overlap(void) {
  MPI_Request request;
  int is_done;
  MPI_Irecv(&word, 1, MPI_INT, rank ^ 1, 1, WORLD, &request);
  MPI_Test(&request, &is_done, IGNORE);
  usleep(2500000);
  MPI_Test(&request, &is_done, IGNORE);
  send(rank ^ 1, 1);
  MPI_Wait(&request, IGNORE);
}

static jmp_buf recovery;

static void jump_out(MPI_Comm* communicator, int* error, ...) {
  (void)communicator, (void)error;
  longjmp(recovery, 1);
}

static void jump(void) {
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(jump_out, &handler);
  MPI_Comm_set_errhandler(WORLD, handler);
  /* So that one alarm comes while another is being checked. */
  usleep(rank * 15000);
  if (setjmp(recovery) == 0) receive(99, 1);
  usleep(2500000);
}

/* Others. */

static void slow_twice(void) {
  slow();
  MPI_Barrier(WORLD);
  while (rank == 1 && access("go-again", F_OK) != 0) usleep(2000);
}

static void slow_crash(void) {
  slow();
  if (rank == 2) *nowhere = 1;
}

static void bad_buffer(void) {
  slow();
  if (rank == 2) MPI_Send((void*)8, 1, MPI_INT, 3, 4, WORLD);
}

#define CASE(name) {#name, name}
static const struct {
  const char* name;
  void (*run)(void);
} cases[] = {CASE(head_to_head),
             CASE(ring),
             CASE(small_ring),
             CASE(tags),
             CASE(eager_tags),
             CASE(exchange_tags),
             CASE(fields),
             CASE(other_communicator),
             CASE(skipped),
             CASE(skipped_last),
             CASE(roots),
             CASE(sizes),
             CASE(split),
             CASE(creation),
             CASE(between_groups),
             CASE(wait_all),
             CASE(wait_any),
             CASE(wait_collective),
             CASE(wildcard),
             CASE(finalized),
             CASE(itself),
             CASE(fence),
             CASE(lock),
             CASE(file),
             CASE(threads_joined),
             CASE(slow),
             CASE(slow_half),
             CASE(slow_before_finalize),
             CASE(stopped),
             CASE(slow_wildcard),
             CASE(slow_any),
             CASE(slow_halo),
             CASE(threads_slow),
             CASE(polling),
             CASE(polling_each_other),
             CASE(slow_collective),
             CASE(transfer),
             CASE(slow_callback),
             CASE(busy),
             CASE(chatter),
             CASE(overlap),
             CASE(jump),
             CASE(slow_twice),
             CASE(slow_crash),
             CASE(bad_buffer)};

static void say_ready(void) {
  char name[64];
  snprintf(name, sizeof name, "ready.%d", rank);
  FILE* file = fopen(name, "w");
  fprintf(file, "%d\n", getpid());
  fclose(file);
}

int main(int argc, char** argv) {
  int level;
  MPI_Init_thread(&argc, &argv, strncmp(argv[1], "threads", 7) == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  MPI_Barrier(WORLD);
  say_ready();
  size_t index = 0;
  while (strcmp(cases[index].name, argv[1]) != 0) index++;
  cases[index].run();
  MPI_Barrier(WORLD); /* @barrier */
  MPI_Finalize();
  return 0;
}
