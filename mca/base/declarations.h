// rankstack's own parameters. ompi_info, `rankstack info` and the manual's table all come from here; a
// component declares its parameters in its manifest.
#pragma once

#include <rankstack/component.h>

#include <array>
#include <cstdint>

namespace rankstack::mca {

// Rules for a string that only rankstack's own parameters have.
enum class Syntax : uint8_t { plain, sink, selection, signals };

struct Parameter {
  rankstack_parameter declared;  // with the full name
  Syntax syntax = Syntax::plain;
  const char* framework = nullptr;  // whose components a selection or a sink names
};

namespace declared {

inline constexpr Parameter enable{{.name = "opal_stacktrace_enable",
                                   .type = RANKSTACK_BOOL,
                                   .default_value = "true",
                                   .help = "Whether rankstack reports anything; false leaves stock behaviour"}};

inline constexpr Parameter output{
    {.name = "opal_stacktrace_output",
     .default_value = "stderr",
     .help = "Where reports go: none, stdout, stderr, file, file:BASE, or another sink as NAME[:ARGUMENT]"},
    Syntax::sink,
    "sink"};

inline constexpr Parameter signal{{.name = "opal_signal",
                                   .default_value = "4,5,6,7,8,11",
                                   .help = "Signals to report, by number; N:complain warns if the program "
                                           "has its own handler for N"},
                                  Syntax::signals};

inline constexpr Parameter backtrace{{.name = "opal_stacktrace_backtrace",
                                      .default_value = "all",
                                      .help = "Unwinders to try, by priority, as a,b or ^a,b"},
                                     Syntax::selection,
                                     "backtrace"};

inline constexpr Parameter probe{
    {.name = "opal_stacktrace_probe", .default_value = "all", .help = "Probes to run, as a,b or ^a,b"},
    Syntax::selection,
    "probe"};

inline constexpr Parameter language{{.name = "opal_stacktrace_language",
                                     .default_value = "all",
                                     .help = "Languages whose frames to show, as a,b or ^a,b"},
                                    Syntax::selection,
                                    "language"};

inline constexpr Parameter values{
    {.name = "opal_stacktrace_values",
     .type = RANKSTACK_CHOICE,
     .default_value = "private",
     .help = "Values of variables: private keeps the contents of strings to the file sink, all shows them everywhere, "
             "none shows no values",
     .choices = "private,all,none"}};

inline constexpr Parameter component_path{{.name = "opal_stacktrace_component_path",
                                           .default_value = "",
                                           .help = "Folders with more components, separated by colons"}};

inline constexpr Parameter debug_path{{.name = "opal_stacktrace_debug_path",
                                       .default_value = "/usr/lib/debug",
                                       .help = "Folders with separate debug files, separated by colons"}};

inline constexpr Parameter cache{
    {.name = "opal_stacktrace_cache",
     .default_value = "",
     .help = "Folder for symbol indexes, or none; if empty, rankstack-UID in TMPDIR or /tmp"}};

inline constexpr Parameter cache_size{
    {.name = "opal_stacktrace_cache_size",
     .type = RANKSTACK_INTEGER,
     .default_value = "1024",
     .help = "Mebibytes that the indexes may take; those used longest ago are dropped",
     .minimum = 1,
     .maximum = 1 << 20}};

inline constexpr Parameter timeout{{.name = "opal_stacktrace_timeout",
                                    .type = RANKSTACK_INTEGER,
                                    .default_value = "30",
                                    .help = "Seconds after which a dying process stops reporting and dies",
                                    .minimum = 1,
                                    .maximum = 86400}};

inline constexpr Parameter peers{
    {.name = "opal_stacktrace_peers",
     .type = RANKSTACK_BOOL,
     .default_value = "true",
     .help = "Whether to capture the ranks that did not fail too: at a failure, at SIGTERM, and when a rank vanishes"}};

inline constexpr Parameter calls{
    {.name = "opal_stacktrace_calls",
     .type = RANKSTACK_BOOL,
     .default_value = "true",
     .help = "Whether rankstack run tracks the MPI call that each rank is in; deadlocks and the watchdog need it"}};

inline constexpr Parameter hang_timeout{
    {.name = "opal_stacktrace_hang_timeout",
     .type = RANKSTACK_INTEGER,
     .default_value = "0",
     .help = "Under rankstack run, report when a rank has been in one MPI call for this many seconds; 0 is off",
     .minimum = 0,
     .maximum = 30 * 86400}};

inline constexpr Parameter hang_action{{.name = "opal_stacktrace_hang_action",
                                        .type = RANKSTACK_CHOICE,
                                        .default_value = "report",
                                        .help = "What follows that report: report lets the job run on, abort ends it",
                                        .choices = "report,abort"}};

inline constexpr Parameter core{
    {.name = "opal_stacktrace_core",
     .type = RANKSTACK_CHOICE,
     .default_value = "all",
     .help = "Which crashed ranks may dump core, within the core limit: all, distinct (one for each distinct "
             "stack on a node) or none",
     .choices = "all,distinct,none"}};

inline constexpr Parameter abort_delay{
    {.name = "opal_abort_delay",
     .type = RANKSTACK_INTEGER,
     .default_value = "0",
     .help = "Seconds for which a crashed process waits for a debugger after its report; forever if negative",
     .minimum = INT32_MIN,
     .maximum = INT32_MAX}};

inline constexpr std::array all{&enable, &output,         &signal,       &backtrace,   &probe,      &language,
                                &values, &component_path, &debug_path,   &cache,       &cache_size, &timeout,
                                &peers,  &calls,          &hang_timeout, &hang_action, &core,       &abort_delay};

}  // namespace declared
}  // namespace rankstack::mca
