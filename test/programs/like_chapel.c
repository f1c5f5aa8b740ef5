/* Not from Chapel's compiler: a C program written to hold the tables that it emits, with names like those of its
 * generated code and its runtime. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static int* volatile nowhere;
static volatile int sink;

/* NOLINTBEGIN(readability-identifier-naming) */
const char* const chpl_filenameTable[] = {"<internal>", "$CHPL_HOME/modules/internal/ChapelArray.chpl", "jacobi.chpl"};
const int32_t chpl_filenameTableSize = 3;
const char* const chpl_funSymTable[] = {"relax_chpl",        "relax",     "this_chpl3", "this", "chpl__init_jacobi",
                                        "chpl__init_jacobi", "lost_chpl", "lost",       "",     ""};
const int chpl_filenumSymTable[] = {2, 14, 1, 1502, 2, 1, 77, 5, 0, 0};
const int32_t chpl_sizeSymTable = 8;

APART void users_c_function(void) {
  if (getenv("STAY") != NULL) {
    fclose(fopen("ready", "w"));
    pause();
  }
  *nowhere = 1;
}

#define CALLS(caller, callee) \
  APART void caller(void) {   \
    callee();                 \
    sink = __LINE__;          \
  }

CALLS(lost_chpl, users_c_function)
CALLS(relax_chpl, lost_chpl)
CALLS(this_chpl3, relax_chpl)
CALLS(chpl__init_jacobi, this_chpl3)
CALLS(chpl_gen_main, chpl__init_jacobi)
CALLS(chpl_executable_init, chpl_gen_main)
CALLS(qthread_wrapper, chpl_executable_init)
/* NOLINTEND(readability-identifier-naming) */

/* The runtime sets variables that are among its arguments too. */
int main(int argc, char** argv) {
  if (argc > 1) putenv(argv[1]);
  qthread_wrapper();
  return 0;
}
