/* gpu_user HOW: uses the FAKE driver of fake_cuda.c as a CUDA program uses the real one. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

void fake_start(void);
int fake_call(uint32_t id, const void* arguments, const char* kernel, int waits);

enum { launch = 307, launch_per_thread = 442, launch_configured = 652, launch_graph = 514 };
enum { wait_for_all = 17, wait_for_stream = 126, wait_per_thread = 440, begin_capture = 539, end_capture = 497 };

enum { copy_to_gpu = 277, reset = 545 };

static const char* how;
static int is(const char* name) { return strcmp(how, name) == 0; }

/* NOLINTNEXTLINE(readability-identifier-naming): as the runtime's, which is linked into the program */
__attribute__((noinline)) int cudaLaunchKernel(uint32_t id, const char* kernel, uint64_t stream) {
  const uint64_t configuration[5] = {[4] = stream};
  const uint64_t arguments[6] = {(uint64_t)configuration, stream, [5] = id == launch_configured ? 0 : stream};
  volatile int result = fake_call(id, arguments, kernel, 0);
  return result;
}

static void wait_for(uint32_t id, uint64_t stream) { fake_call(id, &stream, NULL, 0); }

__attribute__((noinline)) static void step(void) {
  cudaLaunchKernel(launch, "_Z12illegal_loadPi", 0);                                                   /* @bad */
  for (int count = 0; count < (is("many") ? 99 : 2); count++) cudaLaunchKernel(launch, "_Z4idlev", 0); /* @idle */
}

/* nvcc gives the stub of a template or a static kernel the kernel's name without its parameters. */
__attribute__((noinline)) static void illegal(void) {
  cudaLaunchKernel(launch, "_ZN2ns7illegalIiEEvPT_", 0);
  __asm__ volatile("");
}

__attribute__((noinline)) static void launch_through_stub(void) {
  illegal(); /* @stub */
  __asm__ volatile("");
}

static void* launch_on_own_stream(void* unused) {
  cudaLaunchKernel(launch_per_thread, "_Z13other_threadsv", 0);
  return unused;
}

static void use_streams(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, launch_on_own_stream, NULL);
  pthread_join(thread, NULL);
  cudaLaunchKernel(launch_per_thread, "_Z11own_is_donev", 0);
  cudaLaunchKernel(launch_configured, "_Z7is_donev", 0x1000);
  cudaLaunchKernel(launch_configured, "_Z7goes_onv", 0x2000);
  wait_for(wait_per_thread, 0);
  wait_for(wait_for_stream, 0x1000);
  wait_for(begin_capture, 0x1000);
  cudaLaunchKernel(launch, "_Z8capturedv", 0x1000);
  cudaLaunchKernel(launch, "_Z6besidev", 0x2000);
  wait_for(end_capture, 0x1000);
  cudaLaunchKernel(launch_graph, "illegal", 0x1000); /* @graph */
}

/* The file stands for the device's. */
static int read_reserved_address(void) {
  const uint64_t unit = 2 << 20;
  char* start = (char*)0x200000000;
  start =
      mmap(start, 4 * unit - (is("reads_guard") ? 4096 : 0), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  const int device = open("dev/nvidiactl", O_RDONLY);
  if (!is("reads_reserved") && mmap(start, unit, PROT_READ, MAP_SHARED | MAP_FIXED, device, 0) != start) return 2;
  return *(volatile char*)(start + 2 * unit);
}

/* What follows an error and a reset. */
static int go_on(const char* next) {
  step();
  fake_call(wait_for_all, NULL, NULL, 1);
  fake_call(reset, NULL, NULL, 0);
  if (strstr(next, "launch") != NULL) cudaLaunchKernel(launch, "_Z5afterv", 0);
  if (strstr(next, "fault") != NULL) cudaLaunchKernel(launch, "_Z13illegal_againv", 0); /* @again */
  fake_call(wait_for_all, NULL, NULL, 1);
  if (strstr(next, "abort") != NULL) abort();
  return 3;
}

static void time_launches(void) {
  enum { count = 1000000 };
  const clock_t start = clock();
  for (int each = 0; each < count; each++) cudaLaunchKernel(launch, "_Z4idlev", 0);
  printf("%.0f\n", (double)(clock() - start) * 1e9 / CLOCKS_PER_SEC / count);
}

int main(int argc, char** argv) {
  volatile char depth[16 << 10];
  how = argv[depth[0] = 1];
#ifdef WITH_MPI
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank != 1) MPI_Barrier(MPI_COMM_WORLD);
#endif
  void* profiler = is("profiles") ? dlopen("libcupti.so", RTLD_NOW) : NULL;
  fake_start();
  if (profiler != NULL)
    printf("%d\n", ((int (*)(void*, void*, void*))dlsym(profiler, "cuptiSubscribe"))(NULL, &how, NULL));
  if (strstr(how, "reads") != NULL) return read_reserved_address();
  if (is("times")) time_launches();

  for (int count = 0; count < 99; count++) cudaLaunchKernel(launch, "_Z7earlierv", 0);
  fake_call(wait_for_all, NULL, NULL, 1);
  if (is("crashes")) abort();
  if (is("resets")) return go_on(argv[2]);
  if (is("streams")) use_streams();
  if (is("once")) cudaLaunchKernel(launch, "_Z12illegal_loadPi", 0); /* @once */
  if (is("fails") || is("many") || is("recovers")) step();
  if (is("stub")) launch_through_stub();
  const int error = fake_call(is("once") ? copy_to_gpu : wait_for_all, NULL, NULL, 1);
  cudaLaunchKernel(launch, "_Z5laterv", 0);
  if (error != 0 && !is("recovers")) exit(1);
  return is("gives_up") ? 3 : 0;
}
