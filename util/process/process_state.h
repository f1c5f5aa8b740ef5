// Whether a process runs, is stopped or is dying, from /proc and without disturbing it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "util/safe/signals.h"

namespace rankstack::process {

struct ProcessState {
  bool exists = false;
  bool is_stopped = false;
  bool is_dying = false;           // it has begun to exit, or has a SIGKILL waiting
  std::optional<int> wait_status;  // once it has begun to exit, and until its parent has asked
  int parent = 0;
  safe::SignalSet pending;
  safe::SignalSet caught;
  uint64_t resident = 0;  // bytes
  int64_t ticks = 0;      // of processor time
  std::string name;
  // Addresses; 0 unless the process may be read.
  uint64_t stack_start = 0;
  uint64_t environment_start = 0;
  uint64_t environment_end = 0;

  bool can_answer() const { return exists && !is_stopped && !is_dying; }
};

// `folder` is /proc/PID, which unlike the number cannot come to mean another process.
ProcessState state_in(int folder);
ProcessState state_of(int pid);

}  // namespace rankstack::process
