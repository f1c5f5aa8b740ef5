// Finds the jobs that run on this node: from their keepers, and from what launchers put in a process's environment.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "opal/node/safe/request.h"

namespace rankstack::node {

struct LiveProcess {
  int pid;
  int rank = -1;
  bool has_agent = false;
  bool is_member = false;  // the keeper can ask it for a sample
};

struct LiveJob {
  std::string name;
  int size = -1;
  std::vector<LiveProcess> processes;
};

// The job that `pid` launched or is a rank of, or else that process alone; without one, this user's one job. Throws
// std::runtime_error if there is none, or more than one.
LiveJob find_live_job(std::optional<int> pid);

// The one that the launcher started for this rank: its script, or else itself.
int outermost_process_of(int pid);

// Whether `pid` is `ancestor`, or was started by it.
bool descends_from(int pid, int ancestor);

}  // namespace rankstack::node
