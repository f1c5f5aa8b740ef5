/* A component named "unruly" that misbehaves as its parameter says. FRAMEWORK is "backtrace", "probe" or "sink",
 * and OPERATIONS the matching structure. */
#include <rankstack/component.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef VERSION
#define VERSION RANKSTACK_COMPONENT_VERSION
#endif

#ifdef CRASH_AT_LOAD
__attribute__((constructor)) static void crash_at_load(void) { abort(); }
#endif

static int does(const struct rankstack_host* host, const char* what) {
  return strcmp(host->parameter(host, "does"), what) == 0;
}

/* Its parent is the reporter that called it. */
static void misbehave(const struct rankstack_host* host) {
  if (does(host, "crash")) abort();
  if (does(host, "exit")) exit(0);
  if (does(host, "kill_reporter")) kill(getppid(), SIGKILL);
  if (does(host, "stop_reporter")) kill(getppid(), SIGSTOP);
  if (does(host, "hang")) fclose(fopen("hanging", "w"));
  while (!does(host, "work")) pause();
}

static const char* query(const struct rankstack_host* host) { return does(host, "decline") ? "it was told to" : NULL; }

static const char* unwind(const struct rankstack_host* host, const struct rankstack_process* process,
                          const uint64_t* registers, struct rankstack_frames* frames) {
  misbehave(host);
  uint64_t caller = 0;
  process->read_memory(process, registers[7], &caller, sizeof caller);
  frames->add(frames, registers[16], 0, RANKSTACK_FRAME_EXACT);
  frames->add(frames, caller, 0, 0);
  return "it knows only leaf functions";
}

static void inspect(const struct rankstack_host* host, const struct rankstack_process* process,
                    struct rankstack_findings* findings) {
  int streams = 0;
  for (int fd = 0; fd < 100 && does(host, "list_streams"); fd++) {
    struct stat status;
    if (fstat(fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))) streams++;
  }
  if (streams > 0) findings->line(findings, streams == 1 ? "stream" : "several streams");
  if (does(host, "find_fault")) findings->fault(findings, "found\033[1m");
  if (does(host, "find_fault") || streams > 0) return;
  misbehave(host);
  findings->line(findings, process->signal == SIGSEGV ? "saw\nSIGSEGV" : "saw another signal");
}

static int write_report(const struct rankstack_host* host, struct rankstack_delivery* report) {
  misbehave(host);
  dprintf(report->stdout_fd, "to %s:\n%.*s", report->argument, (int)report->size, report->text);
  return 0;
}

const struct rankstack_backtrace backtrace_operations = {unwind};
const struct rankstack_probe probe_operations = {inspect};
const struct rankstack_sink sink_operations = {RANKSTACK_SINK_TAKES_ARGUMENT, write_report, NULL};

static const struct rankstack_parameter parameter = {
    "does",
    RANKSTACK_CHOICE,
    "work",
    "What it does",
    0,
    0,
    "work,decline,crash,hang,exit,kill_reporter,stop_reporter,find_fault,list_streams"};
static const struct rankstack_manifest manifest = {FRAMEWORK, "unruly", "Misbehaves", 100, &parameter, 1};

const struct rankstack_component rankstack_component_entry = {VERSION, &manifest, query, &OPERATIONS};
