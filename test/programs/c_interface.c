/* c_interface CASE: uses <rankstack/stacktrace.h>. It is built as C and as C++. */
#include <rankstack/stacktrace.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int* volatile nowhere;
static volatile sig_atomic_t status;

static void print_from_handler(int signal) {
  (void)signal;
  char prefix[] = "handler: ";
  status = opal_backtrace_print(NULL, prefix, 1);
}

static void note_child(int signal) { status = signal; }

int run_case(const char* name) {
  if (strcmp(name, "register") == 0) {
    if (opal_util_register_stackhandlers() == OPAL_ERR_BAD_PARAM) return 5;
    *nowhere = 1; /* @fault */
  } else if (strcmp(name, "unregistered") == 0) {
    *nowhere = 1;
  } else if (strcmp(name, "output") == 0) {
    signal(SIGCHLD, note_child);
    opal_stackframe_output(STDOUT_FILENO); /* @output */
    if (waitpid(-1, NULL, WNOHANG | __WALL) != -1) return 6;
  } else if (strcmp(name, "string") == 0) {
    char* text = opal_stackframe_output_string(); /* @string */
    fputs(text, stdout);
    free(text);
  } else if (strcmp(name, "print") == 0) {
    puts("before");
    status = opal_backtrace_print(stdout, NULL, 0);
  } else if (strcmp(name, "handler") == 0) {
    opal_stacktrace_output_fileno = STDOUT_FILENO;
    signal(SIGUSR1, print_from_handler);
    raise(SIGUSR1);
  } else if (strcmp(name, "again") == 0) {
    static char long_prefix[1000];
    memset(long_prefix, '>', sizeof long_prefix - 1);
    opal_stacktrace_output_fileno = STDOUT_FILENO;
    for (int round = 0; round < 3; ++round) {
      status |= opal_backtrace_print(NULL, round == 1 ? long_prefix : NULL, 0);
      if (round == 1) run_case("handler");
    }
  } else if (strcmp(name, "nowhere") == 0) {
    opal_stacktrace_output_fileno = -1;
    return opal_backtrace_print(NULL, NULL, 0) == OPAL_ERR_BAD_PARAM ? 5 : 0;
  }
  return status;
}

int main(int argc, char** argv) { return argc > 1 ? run_case(argv[1]) : 1; }
