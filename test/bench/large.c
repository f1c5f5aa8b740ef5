/* large threads|libraries|frames COUNT crash|wait: a process that is large in one way. With wait, it prints a line
 * once it is ready. The libraries are lib1.so and so on, built from this file with -DLIBRARY; the stack goes
 * through all of them. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef int Step(void** rest);

#ifdef LIBRARY
int step(void** rest) { return ((Step*)rest[0])(rest + 1) + 1; }
#else
static int* volatile nowhere;
static int must_crash;
static pthread_barrier_t all_started;

static int finish(void** rest) {
  if (must_crash) *nowhere = 1;
  puts("ready");
  fflush(stdout);
  return pause() + (rest == NULL);
}

/* The calls follow no cycle, so that none can be folded. */
static int descend(int depth, unsigned dice) {
  if (depth == 0) return finish(NULL);
  dice = dice * 1103515245 + 12345;
  if (dice >> 30 == 0) return descend(depth - 1, dice) + 1;
  if (dice >> 30 == 1) return descend(depth - 1, dice) + 2;
  return descend(depth - 1, dice) + 3;
}

static void* rest_in_thread(void* unused) {
  pthread_barrier_wait(&all_started);
  while (pause()) continue;
  return unused;
}

static int start_threads(int count) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 128 << 10);
  pthread_barrier_init(&all_started, NULL, count);
  for (pthread_t thread; --count > 0;) {
    if (pthread_create(&thread, &attributes, rest_in_thread, NULL) != 0) exit(1);
  }
  pthread_barrier_wait(&all_started);
  return finish(NULL);
}

static int call_through_libraries(int count) {
  static void* steps[100001];
  for (int index = 0; index < count; ++index) {
    char name[32];
    snprintf(name, sizeof name, "./lib%d.so", index + 1);
    steps[index] = dlsym(dlopen(name, RTLD_NOW), "step");
  }
  steps[count] = (void*)finish;
  return ((Step*)steps[0])(steps + 1);
}

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const int count = (int)strtol(argv[2], NULL, 10);
  must_crash = strcmp(argv[3], "crash") == 0;
  if (strcmp(argv[1], "threads") == 0) return start_threads(count);
  return strcmp(argv[1], "libraries") == 0 ? call_through_libraries(count) : descend(count, 1);
}
#endif
