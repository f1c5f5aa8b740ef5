// Runs tasks in forked copies of this process, so that one that crashes, hangs or is killed for its memory
// costs only its own result. For rankstack's own programs: a rank never forks.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "util/safe/deadline.h"

namespace rankstack::process {

using Task = std::function<std::string()>;

struct TaskResult {
  std::string output;
  std::string failure;  // such as "crashed (Segmentation fault)"; empty if the task returned
};

// A task that is stuck in a driver cannot be killed, and whoever waits for the end of a pipe or a socket that it has
// inherited would wait for good.
enum class Streams : uint8_t { kept, dropped };

// Runs a few at a time. Where no process can be made, a task runs in this one.
std::vector<TaskResult> run_isolated(std::span<const Task> tasks, safe::Deadline deadline,
                                     Streams streams = Streams::kept);

inline TaskResult run_isolated(const Task& task, safe::Deadline deadline, Streams streams = Streams::kept) {
  return run_isolated({&task, 1}, deadline, streams).front();
}

}  // namespace rankstack::process
