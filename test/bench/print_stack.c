/* Times opal_backtrace_print beside backtrace with backtrace_symbols_fd, 32 frames deep, and the start of a thread.
 * It prints microseconds for each. */
#include <execinfo.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <rankstack/stacktrace.h>
#include <time.h>

static void with_glibc(void) {
  void* frames[64];
  backtrace_symbols_fd(frames, backtrace(frames, 64), opal_stacktrace_output_fileno);
}

static void with_rankstack(void) { opal_backtrace_print(NULL, NULL, 1); }

static void* do_nothing(void* argument) { return argument; }

static void start_thread(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, do_nothing, NULL);
  pthread_join(thread, NULL);
}

static double microseconds_for(void (*work)(void), int rounds) {
  struct timespec start;
  struct timespec end;
  work();
  clock_gettime(CLOCK_MONOTONIC, &start);
  for (int round = 0; round < rounds; ++round) work();
  clock_gettime(CLOCK_MONOTONIC, &end);
  return ((double)(end.tv_sec - start.tv_sec) * 1e6 + (double)(end.tv_nsec - start.tv_nsec) / 1e3) / rounds;
}

static void measure(void) {
  double ours = 1e9;
  double glibc = 1e9;
  for (int turn = 0; turn < 20; ++turn) {
    ours = fmin(ours, microseconds_for(with_rankstack, 200));
    glibc = fmin(glibc, microseconds_for(with_glibc, 200));
  }
  printf("%.1f %.1f", ours, glibc);
}

/* Distinct functions, since rankstack would fold a recursion. */
#define CALL(name, callee) \
  void name(void) { callee(); }
#define FIVE(name, callee) \
  CALL(name##1, callee) CALL(name##2, name##1) CALL(name##3, name##2) CALL(name##4, name##3) CALL(name, name##4)
FIVE(a, measure)
FIVE(b, a)
FIVE(c, b)
FIVE(d, c)
FIVE(e, d)

int main(void) {
  opal_stacktrace_output_fileno = open("/dev/null", O_WRONLY);
  e();
  printf(" %.1f\n", microseconds_for(start_thread, 20000));
}
