// The lines of a log, other than frames, that say what happened and to whom: rankstack's own, other handlers' and
// launchers'.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mca/record/event.h"

namespace rankstack::logs {

struct Remark {
  enum class Kind : uint8_t {
    event,       // of the process whose line it is, or whose stack is next to it
    launchers,   // the same from a launcher, which names the rank
    end_of_job,  // likewise, and it is the launcher's last word
    time_limit,  // the launcher ends the job, whose stacks follow
    identity,    // of the process whose line it is
    cause,
    ending,  // what the program's own handler did
    source,  // a line of it, whose number is the size
    faulting_source,
    stack_stops,
    alike,        // these ranks failed as that process did
    whereabouts,  // of these ranks
    fates,        // of these ranks, in a summary
    owner,        // of the stacks that follow, which have no prefix
    heading,      // of a report or a summary of rankstack
    footer,
    finding,  // of a probe
    alarm,    // of the watchdog
    follows_alarm,
    hang,  // its summary
    hang_ranks,
    cycle,
    call,    // that these ranks are in
    thread,  // the number that gdb gives the next stack
  };

  Kind kind;
  std::string prefix;
  std::optional<record::Event> event;
  std::vector<int> ranks;
  std::optional<int> size;
  std::optional<int> pid;
  std::optional<int> thread;
  bool is_child = false;
  bool is_fault = false;
  std::string probe;
  std::string job;
  std::string host;
  std::string text;
};

// `line` is clean.
std::optional<Remark> read_remark(std::string_view line);

}  // namespace rankstack::logs
