/* libbacktrace as a peer: `libbacktrace FILE` reads one hex address a line, and prints each frame's function, file and
 * line. The library reads only its own process, so FILE stands in for this program. */
#define _GNU_SOURCE
#include <backtrace.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

static int print_frame(void* data, uintptr_t pc, const char* file, int line, const char* function) {
  (void)data, (void)pc;
  printf("%s\n%s:%d\n", function != NULL ? function : "??", file != NULL ? file : "??", line);
  return 0;
}

static void print_error(void* data, const char* message, int error) {
  (void)data;
  fprintf(stderr, "%s (%d)\n", message, error);
}

/* Takes the place of libc's, so that libbacktrace sees FILE and nothing else, with no bias. */
int dl_iterate_phdr(int (*visit)(struct dl_phdr_info*, size_t, void*), void* data) {
  struct dl_phdr_info only = {.dlpi_name = ""};
  return visit(&only, sizeof only, data);
}

int main(int argc, char** argv) {
  struct backtrace_state* state = backtrace_create_state(argv[argc - 1], 0, print_error, NULL);
  char line[64];
  while (fgets(line, sizeof line, stdin) != NULL) {
    backtrace_pcinfo(state, strtoull(line, NULL, 16), print_frame, print_error, NULL);
    putchar('\n');
  }
  return 0;
}
