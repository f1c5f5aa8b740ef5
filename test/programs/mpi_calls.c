/* mpi_calls HOW: two ranks, which print what MPI gives them.
 *   all     sends and receives in every way; with a second argument, each then waits for a message that never comes
 *   bad     makes calls with bad arguments
 *   fatal   the same, without a handler
 *   churn   makes many requests, communicators and datatypes, and prints how much the resident memory has grown
 *   threads several threads send and receive at once, and then the ranks wait for each other */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

enum { many = 3000 };
static int rank;
static int other;
static int in[many];
static int out[many];
static MPI_Request requests[2 * many];

static void blocking(void) {
  MPI_Status status;
  MPI_Message message;
  static char buffer[4096];
  void* detached;
  int size;
  MPI_Buffer_attach(buffer, sizeof buffer);
  for (int tag = 0; tag < 4; tag++) MPI_Bsend(out, 3, MPI_INT, other, tag, WORLD);
  MPI_Recv(in, 3, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, IGNORE);
  MPI_Probe(other, 3, WORLD, &status);
  MPI_Recv(in, 3, MPI_INT, MPI_ANY_SOURCE, 3, WORLD, &status);
  printf("%d: source %d, tag %d, %d\n", rank, status.MPI_SOURCE, status.MPI_TAG, in[2]);
  MPI_Mprobe(other, MPI_ANY_TAG, WORLD, &message, IGNORE);
  MPI_Mrecv(in, 3, MPI_INT, &message, IGNORE);
  for (int has_come = 0; !has_come;) MPI_Improbe(MPI_ANY_SOURCE, 2, WORLD, &has_come, &message, IGNORE);
  MPI_Imrecv(in, 3, MPI_INT, &message, requests);
  MPI_Wait(requests, IGNORE);
  MPI_Buffer_detach(&detached, &size);
  MPI_Sendrecv(out, 2, MPI_INT, other, 5, in, 2, MPI_INT, MPI_ANY_SOURCE, 5, WORLD, IGNORE);
  MPI_Sendrecv_replace(in, 2, MPI_INT, other, 6, other, 6, WORLD, IGNORE);
  MPI_Sendrecv(out, 2, MPI_INT, rank == 0 ? 1 : MPI_PROC_NULL, 7, in, 2, MPI_INT, rank == 1 ? 0 : MPI_PROC_NULL, 7,
               WORLD, IGNORE);
#if MPI_VERSION >= 4
  MPI_Isendrecv(out, 2, MPI_INT, other, 8, in, 2, MPI_INT, other, 8, WORLD, requests);
  MPI_Wait(requests, IGNORE);
  if (rank == 0) MPI_Send_c(out, 2, MPI_INT, 1, 9, WORLD);
  if (rank == 1) MPI_Recv(in, 2, MPI_INT, 0, 9, WORLD, IGNORE);
#endif
}

static void post(int count, MPI_Comm communicator) {
  for (int index = 0; index < count; index++) {
    const int source = index % 3 == 0 ? MPI_ANY_SOURCE : other;
    MPI_Irecv(&in[index], 1, MPI_INT, source, index % 2 == 0 ? MPI_ANY_TAG : index, communicator, &requests[index]);
  }
  for (int index = 0; index < count; index++) {
    (index % 5 == 0 ? MPI_Issend : MPI_Isend)(&out[index], 1, MPI_INT, other, index, communicator,
                                              &requests[count + index]);
  }
}

/* Completes these, in the way with that number. */
static void complete(int count, int way) {
  static int indexes[2 * many];
  int flag = 0;
  int found = 0;
  if (way == 0) MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
  while (way == 1 && !flag) MPI_Testall(count, requests, &flag, MPI_STATUSES_IGNORE);
  while (way == 2 && found != MPI_UNDEFINED) MPI_Waitany(count, requests, &found, IGNORE);
  while (way == 3 && (!flag || found != MPI_UNDEFINED)) MPI_Testany(count, requests, &found, &flag, IGNORE);
  while (way == 4 && found != MPI_UNDEFINED) MPI_Waitsome(count, requests, &found, indexes, MPI_STATUSES_IGNORE);
  while (way == 5 && found != MPI_UNDEFINED) MPI_Testsome(count, requests, &found, indexes, MPI_STATUSES_IGNORE);
  for (int index = 0; way == 6 && index < count; index++) {
    for (flag = 0; !flag;) MPI_Request_get_status(requests[index], &flag, IGNORE);
    MPI_Test(&requests[index], &flag, IGNORE);
  }
}

static void not_blocking(void) {
  enum { ways = 7 };
  post(many, WORLD);
  complete(2 * many, 0);
  for (int way = 0; way < ways; way++) {
    post(30, WORLD);
    complete(60, way);
    printf("%d: way %d gives %d\n", rank, way, in[29]);
  }
  MPI_Recv_init(&in[0], 1, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, &requests[0]);
  MPI_Recv_init(&in[1], 1, MPI_INT, other, 2, WORLD, &requests[1]);
  MPI_Send_init(out, 1, MPI_INT, other, 1, WORLD, &requests[2]);
  MPI_Ssend_init(out, 1, MPI_INT, other, 2, WORLD, &requests[3]);
  for (int way = 0; way < ways; way++) {
    MPI_Start(requests);
    MPI_Startall(3, requests + 1);
    complete(4, way);
  }
  for (int index = 0; index < 4; index++) MPI_Request_free(&requests[index]);

  MPI_Irecv(in, 1, MPI_INT, other, 99, WORLD, requests);
  MPI_Cancel(requests);
  MPI_Wait(requests, IGNORE);
  MPI_Isend(out, 1, MPI_INT, other, 98, WORLD, requests);
  MPI_Request_free(requests);
  MPI_Recv(in, 1, MPI_INT, other, 98, WORLD, IGNORE);
}

static MPI_Comm make_communicators(void) {
  MPI_Comm copy;
  MPI_Comm line;
  MPI_Comm both;
  MPI_Comm merged;
  MPI_Comm last;
  MPI_Group group;
  MPI_Comm_idup(WORLD, &copy, requests);
  MPI_Wait(requests, IGNORE);
  MPI_Cart_create(copy, 1, (int[]){2}, (int[]){1}, 0, &line);
  MPI_Neighbor_allgather(out, 1, MPI_INT, in, 1, MPI_INT, line);
  MPI_Intercomm_create(MPI_COMM_SELF, 0, line, other, 1, &both);
  MPI_Intercomm_merge(both, rank, &merged);
  MPI_Comm_group(merged, &group);
  MPI_Comm_create_group(merged, group, 1, &last);
  MPI_Group_free(&group);
  MPI_Gather(rank == 0 ? MPI_IN_PLACE : out, rank, MPI_INT, in, 1, MPI_INT, 0, last);
  MPI_Iallreduce(out, in, 2, MPI_INT, MPI_SUM, last, requests);
  MPI_Wait(requests, IGNORE);
  printf("%d: sum %d\n", rank, in[1]);
  post(4, line);
  MPI_Comm_free(&line);
  complete(8, 0);
  MPI_Comm_free(&copy);
  MPI_Comm_free(&both);
  MPI_Comm_free(&merged);
  return last;
}

/* Either rank would be taken to have a message on its way if one had been miscounted. */
static void wait_forever(MPI_Comm communicator) {
  MPI_Datatype three;
  MPI_Type_contiguous(3, MPI_INT, &three);
  MPI_Type_commit(&three);
  fflush(stdout);
  MPI_Recv(in, 2, three, other, MPI_ANY_TAG, communicator, IGNORE);
}

static void show(int error) {
  int kind = MPI_SUCCESS;
  MPI_Error_class(error, &kind);
  printf("%d: %d\n", rank, kind);
}

static void bad(void) {
  MPI_Comm none = MPI_COMM_NULL;
  MPI_Comm world = WORLD;
  MPI_Datatype no_type = MPI_DATATYPE_NULL;
  int flag;
  show(MPI_Send(out, 1, MPI_DATATYPE_NULL, other, 1, WORLD));
  show(MPI_Send(out, 1, MPI_INT, 99, 1, WORLD));
  show(MPI_Send(out, -1, MPI_INT, other, 1, WORLD));
  show(MPI_Send(out, 1, MPI_INT, other, -5, WORLD));
  show(MPI_Send(out, 1, MPI_INT, other, 1, MPI_COMM_NULL));
  show(MPI_Send(out, 1, (MPI_Datatype)0, other, 1, (MPI_Comm)0));
  show(MPI_Recv(in, 1, MPI_INT, -77, 1, WORLD, IGNORE));
  show(MPI_Sendrecv(out, 1, MPI_INT, other, 1, in, 1, MPI_INT, 99, 1, WORLD, IGNORE));
  show(MPI_Isend(out, 1, MPI_INT, other, 1, WORLD, NULL));
  show(MPI_Irecv(in, 1, MPI_INT, other, 1, WORLD, NULL));
  show(MPI_Iprobe(99, 1, WORLD, &flag, IGNORE));
  show(MPI_Wait(NULL, IGNORE));
  show(MPI_Waitall(2, NULL, MPI_STATUSES_IGNORE));
  show(MPI_Waitall(-1, requests, MPI_STATUSES_IGNORE));
  show(MPI_Start(NULL));
  show(MPI_Cancel(NULL));
  show(MPI_Request_free(NULL));
  MPI_Irecv(in, 1, MPI_INT, rank, 1, WORLD, requests);
  show(MPI_Test(requests, NULL, IGNORE));
  show(MPI_Waitany(1, requests, NULL, IGNORE));
  MPI_Send(out, 1, MPI_INT, rank, 1, WORLD);
  show(MPI_Wait(requests, IGNORE));
  if (rank == 0) show(MPI_Bcast(in, 1, MPI_INT, 99, WORLD));
  show(MPI_Allreduce(out, in, 1, MPI_INT, MPI_OP_NULL, WORLD));
  show(MPI_Barrier(MPI_COMM_NULL));
  show(MPI_Comm_dup(MPI_COMM_NULL, &none));
  show(MPI_Comm_free(&none));
  show(MPI_Comm_free(&world));
  show(MPI_Comm_set_name(WORLD, NULL));
  show(MPI_Type_commit(&no_type));
  show(MPI_Type_free(&no_type));
  show(MPI_Win_fence(0, MPI_WIN_NULL));
  show(MPI_File_sync(MPI_FILE_NULL));
}

static long resident_pages(void) {
  char text[128] = "";
  FILE* file = fopen("/proc/self/statm", "r");
  if (file == NULL || fgets(text, sizeof text, file) == NULL) exit(1);
  fclose(file);
  return strtol(strchr(text, ' '), NULL, 10);
}

static void churn(int rounds) {
  for (int round = 0; round < rounds; round++) {
    MPI_Comm part;
    MPI_Datatype type;
    MPI_Comm_split(WORLD, 0, rank, &part);
    MPI_Type_contiguous(1 + round, MPI_INT, &type);
    MPI_Type_commit(&type);
    post(20, part);
    complete(40, 0);
    MPI_Type_free(&type);
    MPI_Comm_free(&part);
  }
}

static void* exchange_on_thread(void* tag) {
  for (int round = 0, word; round < 2000; round++) {
    MPI_Request pair[2];
    MPI_Irecv(&word, 1, MPI_INT, round % 2 == 0 ? other : MPI_ANY_SOURCE, *(int*)tag, WORLD, &pair[0]);
    MPI_Isend(out, 1, MPI_INT, other, *(int*)tag, WORLD, &pair[1]);
    MPI_Waitall(2, pair, MPI_STATUSES_IGNORE);
  }
  return NULL;
}

int main(int argc, char** argv) {
  const int has_threads = strcmp(argv[1], "threads") == 0;
  MPI_Comm communicator = WORLD;
  int level;
  MPI_Init_thread(&argc, &argv, has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &level);
  other = level - 1 - rank;
  for (int index = 0; index < many; index++) out[index] = index + rank;
  if (strcmp(argv[1], "all") == 0) {
    blocking();
    not_blocking();
    communicator = make_communicators();
  } else if (strcmp(argv[1], "churn") == 0) {
    churn(200);
    const long before = resident_pages();
    churn(5000);
    printf("%ld\n", resident_pages() - before);
  } else if (has_threads) {
    pthread_t threads[3];
    for (int index = 0; index < 3; index++)
      pthread_create(&threads[index], NULL, exchange_on_thread, &out[3 * index + 1 - rank]);
    for (int index = 0; index < 3; index++) pthread_join(threads[index], NULL);
  } else {
    if (strcmp(argv[1], "bad") == 0) MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    if (strcmp(argv[1], "bad") == 0) MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    bad();
  }
  if (argc > 2) wait_forever(communicator);
  MPI_Finalize();
  return 0;
}
