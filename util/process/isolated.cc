#include "util/process/isolated.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <exception>
#include <optional>

#include "util/process/proc_files.h"
#include "util/safe/io.h"
#include "util/safe/signals.h"

namespace rankstack::process {
namespace {

constexpr size_t most_at_once = 4;

// The last byte from a child says how its task ended. An exit status could not: a component may call exit(0).
constexpr char returned = 'R';
constexpr char threw = 'T';

struct Child {
  int pid;
  safe::ScopedFd output;
  TaskResult* result;
};

std::string run_and_mark(const Task& task) {
  try {
    return task() + returned;
  } catch (const std::exception& error) {
    return std::string(error.what()) + threw;
  }
}

void settle(TaskResult& result, int wait_status) {
  const char mark = result.output.empty() ? '\0' : result.output.back();
  if (WIFSIGNALED(wait_status)) {
    const int signal = WTERMSIG(wait_status);
    result = {{}, signal == SIGKILL ? "was killed" : fmt::format("crashed ({})", safe::describe_signal(signal))};
  } else if (mark == returned || mark == threw) {
    result.output.pop_back();
    if (mark == threw) result = {{}, fmt::format("failed ({})", result.output)};
  } else {
    result = {{}, "exited"};
  }
}

void drop_streams(int kept) {
  const safe::ScopedFd nothing = safe::open_file("/dev/null", O_RDWR);
  for (const std::string& name : names_in("/proc/self/fd")) {
    const int fd = std::stoi(name);
    struct statx status{};
    if (fd == kept || statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &status) != 0) continue;
    if (S_ISFIFO(status.stx_mode) || S_ISSOCK(status.stx_mode) || S_ISCHR(status.stx_mode)) dup2(nothing.get(), fd);
  }
}

std::optional<Child> start(const Task& task, Streams streams, TaskResult& result) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return std::nullopt;
  safe::ScopedFd read_end(ends[0]);
  const safe::ScopedFd write_end(ends[1]);

  const int parent = getpid();
  const int pid = fork();
  if (pid < 0) return std::nullopt;
  if (pid > 0) return Child{pid, std::move(read_end), &result};

  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (streams == Streams::dropped) drop_streams(write_end.get());
  if (getppid() == parent) safe::write_all(write_end.get(), run_and_mark(task));
  _exit(0);
}

// Returns whether the child has ended.
bool collect(const Child& child) {
  std::array<char, 16384> chunk;
  const ssize_t count = read(child.output.get(), chunk.data(), chunk.size());
  if (count > 0) {
    child.result->output.append(chunk.data(), count);
    return false;
  }
  int status = 0;
  waitpid(child.pid, &status, 0);
  settle(*child.result, status);
  return true;
}

void collect_ready(std::vector<Child>& running, safe::Deadline deadline) {
  std::vector<pollfd> outputs;
  outputs.reserve(running.size());
  for (const Child& child : running) outputs.push_back({child.output.get(), POLLIN, 0});
  const timespec left = safe::to_timespec(deadline.left());
  ppoll(outputs.data(), outputs.size(), &left, nullptr);
  for (auto index = std::ssize(running); index-- > 0;) {
    if (outputs[index].revents != 0 && collect(running[index])) running.erase(running.begin() + index);
  }
}

}  // namespace

std::vector<TaskResult> run_isolated(std::span<const Task> tasks, safe::Deadline deadline, Streams streams) {
  // Ignoring SIGCHLD is inherited through exec, and would lose the children's status.
  const sighandler_t disposition = std::signal(SIGCHLD, SIG_DFL);
  const TaskResult too_late{{}, "did not finish in time"};
  std::vector<TaskResult> results(tasks.size(), too_late);
  std::vector<Child> running;

  for (size_t next = 0; (next < tasks.size() || !running.empty()) && !deadline.passed();) {
    if (next < tasks.size() && running.size() < most_at_once) {
      TaskResult& result = results[next];
      if (auto child = start(tasks[next], streams, result)) {
        result = {};
        running.push_back(std::move(*child));
        ++next;
        continue;
      }
      if (running.empty()) {
        result = {run_and_mark(tasks[next++]), {}};
        settle(result, 0);
        continue;
      }
    }
    collect_ready(running, deadline);
  }

  for (const Child& child : running) kill(child.pid, SIGKILL);
  // One that is stuck in a file system cannot be waited for.
  const auto grace = safe::Deadline::after(std::chrono::milliseconds(20));
  for (const Child& child : running) {
    *child.result = too_late;
    while (waitpid(child.pid, nullptr, WNOHANG) == 0 && !grace.passed()) usleep(200);
  }
  std::signal(SIGCHLD, disposition);
  return results;
}

}  // namespace rankstack::process
