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

// Runs a few at a time. Where no process can be made, a task runs in this one.
std::vector<TaskResult> run_isolated(std::span<const Task> tasks, safe::Deadline deadline);

inline TaskResult run_isolated(const Task& task, safe::Deadline deadline) {
  return run_isolated({&task, 1}, deadline).front();
}

}  // namespace rankstack::process
