/* The interface between rankstack and its components, built in or not. docs/components.md has a tutorial.
 *
 * A component built outside the tree is a shared library named rankstack_*.so in a folder of
 * opal_stacktrace_component_path, which defines rankstack_component_entry. It runs in the reporter, never in a
 * rank, so it may allocate, lock and block. Each call runs in a process of its own and has a deadline: nothing
 * is kept from one call to the next, and a crash or a hang costs only that call's result.
 *
 * Pointers that a call receives are valid until it returns; strings that it hands over are copied. */
#ifndef RANKSTACK_COMPONENT_H
#define RANKSTACK_COMPONENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Raised with every change that a component would have to be rebuilt for. One of another version is skipped. */
#define RANKSTACK_COMPONENT_VERSION 1

/* ---- What a component is ---- */

enum rankstack_type { RANKSTACK_STRING, RANKSTACK_BOOL, RANKSTACK_INTEGER, RANKSTACK_CHOICE };

struct rankstack_parameter {
  const char* name; /* users set it as opal_stacktrace_FRAMEWORK_COMPONENT_NAME */
  enum rankstack_type type;
  const char* default_value;
  const char* help;
  long minimum; /* of an integer */
  long maximum;
  const char* choices; /* of a choice, as "a,b,c" */
};

struct rankstack_manifest {
  const char* framework; /* "backtrace", "language", "probe" or "sink" */
  const char* name;      /* lower-case letters, digits and '_' */
  const char* help;
  int priority; /* higher ones come first */
  const struct rankstack_parameter* parameters;
  size_t parameter_count;
};

struct rankstack_host {
  /* The value of one of this component's parameters, by its short name. It is always valid for its type: a bool
   * is "true" or "false", and a choice is spelled as it was declared. */
  const char* (*parameter)(const struct rankstack_host* host, const char* name);
};

struct rankstack_component {
  int version; /* RANKSTACK_COMPONENT_VERSION; the first member in every version */
  const struct rankstack_manifest* manifest;
  /* NULL if the component can work on this machine, or else the reason why not. May itself be NULL. */
  const char* (*query)(const struct rankstack_host* host);
  /* A struct rankstack_backtrace, rankstack_language, rankstack_probe or rankstack_sink, by the framework. */
  const void* operations;
};

__attribute__((visibility("default"))) extern const struct rankstack_component rankstack_component_entry;

/* ---- The process that is reported on. One that has crashed is held still. Of one that runs on, only the stacks,
 * as they were, and what it cannot write can be read. ---- */

struct rankstack_process {
  int rank; /* -1 if it has none */
  int pid;
  int signal;
  int proc_fd; /* /proc/PID/task/TID of the thread that failed, for openat */
  bool (*read_memory)(const struct rankstack_process* process, uint64_t address, void* into, size_t size);
};

/* ---- Backtrace components find the frames of a thread. rankstack adds names and lines. ---- */

enum rankstack_frame_flag {
  RANKSTACK_FRAME_EXACT = 1,         /* pc is the instruction itself, not a return address */
  RANKSTACK_FRAME_SIGNAL_RETURN = 2, /* the kernel's frame between a signal handler and what it interrupted */
  RANKSTACK_FRAME_AFTER_GAP = 4      /* found without an unwind table, so frames before it may be missing */
};

struct rankstack_frames {
  /* Adds the next frame, innermost first; sp is 0 if unknown. Returns false when no more are wanted. */
  bool (*add)(struct rankstack_frames* frames, uint64_t pc, uint64_t sp, unsigned flags);
};

struct rankstack_backtrace {
  /* `registers` are numbered as in DWARF. Returns NULL at the thread's first function, or else why it stopped. */
  const char* (*unwind)(const struct rankstack_host* host, const struct rankstack_process* process,
                        const uint64_t* registers, struct rankstack_frames* frames);
};

/* ---- Language components turn native frames into those of the program's own language. ---- */

/* A call that was inlined has one too. A string is "" and a number 0 where it is not known. */
struct rankstack_native_frame {
  uint64_t pc;
  uint64_t sp;
  unsigned flags;    /* rankstack_frame_flag */
  bool is_inlined;   /* into the next, with which it shares all but its function, file and line */
  unsigned left_out; /* how many frames after this one are not listed */
  unsigned cycle;    /* if not 0, those repeat this many that are not inlined, ending with this one */
  const char* module;
  const char* symbol;
  const char* function;
  const char* file;
  unsigned line;
};

struct rankstack_thread {
  int id;
  const struct rankstack_native_frame* frames; /* innermost first */
  size_t frame_count;
};

struct rankstack_translation {
  /* The frame is that function's, at that line. */
  void (*rename)(struct rankstack_translation* translation, const struct rankstack_native_frame* frame,
                 const char* function, const char* file, unsigned line);
  /* The frame is an interpreter's, and runs that one. Add a thread's innermost first. */
  void (*add)(struct rankstack_translation* translation, const struct rankstack_native_frame* frame,
              const char* function, const char* file, unsigned line);
  /* The frame is of the language's runtime, and is shown only where that has failed. */
  void (*fold)(struct rankstack_translation* translation, const struct rankstack_native_frame* frame);
  /* Why frames could not be translated. */
  void (*note)(struct rankstack_translation* translation, const char* text);
};

struct rankstack_language {
  void (*translate)(const struct rankstack_host* host, const struct rankstack_process* process,
                    const struct rankstack_thread* threads, size_t thread_count,
                    struct rankstack_translation* translation);
};

/* ---- Probes look at what surrounds a process that has failed. `rankstack probe` calls them with itself as the
 * process, and 0 as its signal. ---- */

struct rankstack_findings {
  /* A line for the report. Add one only for something that its reader should know. */
  void (*line)(struct rankstack_findings* findings, const char* text);
  /* Facts for the record. */
  void (*number)(struct rankstack_findings* findings, const char* name, uint64_t value);
  void (*text)(struct rankstack_findings* findings, const char* name, const char* value);
  /* A line that tells of a fault of the node. It goes next to the job's verdict, and `rankstack probe` exits with 1. */
  void (*fault)(struct rankstack_findings* findings, const char* text);
};

struct rankstack_probe {
  void (*inspect)(const struct rankstack_host* host, const struct rankstack_process* process,
                  struct rankstack_findings* findings);
};

/* ---- Sinks put reports somewhere. ---- */

struct rankstack_delivery {
  const char* argument; /* what follows "NAME:" in opal_stacktrace_output, or "" */
  const char* folder;   /* where the rank started */
  const char* job;
  const char* host;
  int rank; /* -1 if it has none */
  int pid;
  int stdout_fd; /* the rank's own; -1 if it had closed it */
  int stderr_fd;
  const char* text;
  size_t size;
  char destination[4096]; /* the sink may name here what it could not write to, for the message */
};

enum rankstack_sink_flag {
  RANKSTACK_SINK_SHARED = 1,        /* ranks write to one place, so equal stacks are reported once */
  RANKSTACK_SINK_TAKES_ARGUMENT = 2 /* NAME:ARGUMENT is valid */
};

struct rankstack_sink {
  unsigned flags;
  /* These return 0 or an errno value, and may be NULL. A report that fails goes to stderr. */
  int (*write_report)(const struct rankstack_host* host, struct rankstack_delivery* report);
  int (*write_record)(const struct rankstack_host* host, struct rankstack_delivery* line);
};

#ifdef __cplusplus
}
#endif

#endif
