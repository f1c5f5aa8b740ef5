/* Open MPI's stack-trace interface, for C and C++ programs with or without MPI (pkg-config rankstack).
 *
 * The opal_ names are macros for rankstack_ symbols, so they never collide with those of libopen-pal. */
#ifndef RANKSTACK_STACKTRACE_H
#define RANKSTACK_STACKTRACE_H

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Open MPI's own header has the same values; include it first if you need both. */
#ifndef OPAL_CONSTANTS_H
enum { OPAL_SUCCESS = 0, OPAL_ERROR = -1, OPAL_ERR_BAD_PARAM = -5 };
#endif

#define opal_util_register_stackhandlers rankstack_register_stackhandlers
#define opal_stackframe_output rankstack_stackframe_output
#define opal_stackframe_output_string rankstack_stackframe_output_string
#define opal_backtrace_print rankstack_backtrace_print
#define opal_stacktrace_output_fileno rankstack_output_fileno

#pragma GCC visibility push(default)

/* Reports crashes from now on, by the parameters in the environment and in Open MPI's files. Returns
 * OPAL_SUCCESS, or OPAL_ERR_BAD_PARAM, with nothing installed, if opal_signal is bad. */
int rankstack_register_stackhandlers(void);

/* Writes the caller's stack, with functions, files and lines. This starts a helper process and takes
 * milliseconds; if it cannot, the frames have module and offset only. */
void rankstack_stackframe_output(int fd);

/* The same as a string that the caller frees; NULL if there is no memory. */
char* rankstack_stackframe_output_string(void);

/* Writes the stack as backtrace_symbols_fd would, each line after `prefix` (which may be NULL) and its number.
 * The innermost `strip` frames are left out; the first is this function's own. With a null `file` it writes to
 * opal_stacktrace_output_fileno and is async-signal-safe. Returns OPAL_SUCCESS, OPAL_ERR_BAD_PARAM if that
 * descriptor is -1, or OPAL_ERROR if the stack could not be written. */
int rankstack_backtrace_print(FILE* file, const char* prefix, int strip);

/* 2 at first. Registering sets it to 1 for the stdout sink and to -1 for none. You may set it too. */
extern int rankstack_output_fileno;

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
