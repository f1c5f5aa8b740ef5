#include "opal/capture/outside.h"

#include <fmt/format.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <set>

#include "opal/node/safe/sample.h"
#include "util/process/isolated.h"
#include "util/process/process_state.h"
#include "util/safe/strings.h"

namespace rankstack::capture {
namespace {

using namespace std::chrono_literals;
using record::Fate;

std::vector<int> threads_of(int pid) {
  std::vector<int> threads;
  safe::for_each_entry(fmt::format("/proc/{}/task", pid).c_str(), [&](std::string_view name) {
    if (const auto thread = safe::parse_number<int>(name)) threads.push_back(*thread);
  });
  return threads;
}

// A thread that goes to sleep just as it is disturbed may get EINTR. Where that cannot be undone, only one that has
// long been computing is disturbed; one that sleeps now and then can be read while it does.
class Lookout {
 public:
  explicit Lookout(int tasks) : tasks_(tasks) {}

  bool may_disturb(int thread) {
    if (safe::cpu::can_restart_calls) return true;
    const int64_t ticks = process::state_in(safe::open_at(tasks_, std::to_string(thread).c_str(), O_PATH).get()).ticks;
    const Look now{ticks, node::read_thread_status(tasks_, thread).sleeps};
    Look& since = looks_.try_emplace(thread, now).first->second;
    if (since.sleeps != now.sleeps) since = now;
    constexpr int64_t long_enough = 3;
    return now.ticks - since.ticks >= long_enough;
  }

 private:
  struct Look {
    int64_t ticks;
    uint64_t sleeps;
  };

  int tasks_;
  std::map<int, Look> looks_;
};

// Runs in a process of its own, whose end lets go of any thread that it still traces.
class Sampler {
 public:
  Sampler(int tasks, node::SampleWriter& writer) : tasks_(tasks), writer_(writer), lookout_(tasks) {}

  // Returns the error with which ptrace was refused, or 0.
  int run(std::vector<int> wanted, safe::Deadline deadline) {
    constexpr safe::SignalSet child_signal = safe::SignalSet::of({SIGCHLD});
    safe::sys(SYS_rt_sigprocmask, SIG_BLOCK, &child_signal.bits, nullptr, sizeof child_signal.bits);
    std::erase_if(wanted, [&](int thread) { return is_read_in_place(thread); });
    // Without ptrace, a thread can only be caught if it goes to sleep.
    const safe::Deadline last_look = deadline.share(100, 10ms);
    const auto may_yet_come = [&] { return !last_look.passed() || (!safe::cpu::can_restart_calls && refusal_ == 0); };
    do {
      std::erase_if(wanted, [&](int thread) { return is_read_in_place(thread) || interrupt(thread); });
      const timespec pause = safe::to_timespec(1ms);
      if (!wanted.empty() || !interrupted_.empty()) {
        safe::sys(SYS_rt_sigtimedwait, &child_signal.bits, nullptr, &pause, sizeof child_signal.bits);
      }
      std::erase_if(interrupted_, [&](int thread) { return take_if_stopped(thread); });
    } while (!deadline.passed() && (!interrupted_.empty() || (!wanted.empty() && may_yet_come())));

    wanted.insert(wanted.end(), interrupted_.begin(), interrupted_.end());
    for (const int thread : wanted) writer_.add_missed(tasks_, thread);
    return wanted.empty() ? 0 : refusal_;
  }

 private:
  bool is_read_in_place(int thread) {
    return writer_.add_if_blocked(tasks_, thread) || node::read_thread_status(tasks_, thread).has_ended();
  }

  bool interrupt(int thread) {
    if (refusal_ != 0 || !lookout_.may_disturb(thread)) return false;
    names_[thread] = node::read_thread_status(tasks_, thread).name;
    if (ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) != 0) {
      if (errno != ESRCH) refusal_ = errno;
      return false;
    }
    ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr);
    interrupted_.insert(thread);
    return true;
  }

  bool take_if_stopped(int thread) {
    int status = 0;
    if (waitpid(thread, &status, WNOHANG | __WALL) == 0) return false;
    if (!WIFSTOPPED(status)) return true;
    user_regs_struct registers{};
    iovec room{&registers, sizeof registers};
    if (ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &room) == 0) {
      writer_.add_whole({thread, names_[thread], safe::cpu::registers_of(registers)});
      // It went to sleep just as it was stopped, in one of the calls that the kernel does not restart.
      if (safe::cpu::restart_interrupted_call(registers)) ptrace(PTRACE_SETREGSET, thread, NT_PRSTATUS, &room);
    }
    // It may have stopped for a signal of the program's instead, which must not be lost.
    const long signal = status >> 16 == 0 ? WSTOPSIG(status) : 0;
    ptrace(PTRACE_DETACH, thread, nullptr, signal);
    return true;
  }

  int tasks_;
  node::SampleWriter& writer_;
  Lookout lookout_;
  std::set<int> interrupted_;
  std::map<int, std::array<char, 16>> names_;
  int refusal_ = 0;
};

// Returns why some or all of its threads are missing, if they are.
std::string sample(int pid, const node::Attachments& files, safe::Deadline deadline) {
  const safe::ScopedFd tasks = safe::open_file(fmt::format("/proc/{}/task", pid).c_str(), O_PATH);
  node::SampleWriter writer(files[node::maps_fd].get(), files[node::threads_fd].get(), files[node::memory_fd].get());
  if (!writer.copy_mappings(safe::open_at(files[node::task_fd].get(), "maps").get())) return "its memory is gone";
  const int refusal = Sampler(tasks.get(), writer).run(threads_of(pid), deadline);
  return refusal == 0 ? "" : fmt::format("ptrace was refused: {}", std::strerror(refusal));
}

// The main thread may have ended, and then no longer shows the process's memory.
void open_files(int pid, node::Attachments& files) {
  for (const int thread : threads_of(pid)) {
    files[node::task_fd] = safe::open_file(fmt::format("/proc/{}/task/{}", pid, thread).c_str(), O_PATH);
    files[node::program_fd] = safe::open_at(files[node::task_fd].get(), "exe", O_PATH);
    files[node::memory_fd] = safe::open_at(files[node::task_fd].get(), "mem");
    if (files[node::program_fd].error() != ENOENT) break;
  }
  files[node::maps_fd] = node::make_memory_file();
  files[node::threads_fd] = node::make_memory_file();
}

// An agent without a thread of its own answers in the handler of a thread that is running anyway.
std::optional<node::Caller> summon(int pid, safe::Deadline deadline) {
  if (!process::state_of(pid).caught.contains(safe::setuid_signal)) return std::nullopt;
  const safe::ScopedFd listener = node::snapshot_address(getpid()).listen();
  const safe::ScopedFd tasks = safe::open_file(fmt::format("/proc/{}/task", pid).c_str(), O_PATH);
  siginfo_t info{.si_signo = safe::setuid_signal, .si_code = SI_QUEUE};
  info.si_value.sival_ptr = reinterpret_cast<void*>(node::summons_mark | getpid());
  Lookout lookout(tasks.get());
  for (bool is_any_spared = true; is_any_spared && !deadline.passed();) {
    is_any_spared = false;
    for (const int thread : threads_of(pid)) {
      if (node::read_thread_status(tasks.get(), thread).state != 'R') continue;
      const bool is_spared = !lookout.may_disturb(thread);
      is_any_spared |= is_spared;
      if (is_spared || safe::sys(SYS_rt_tgsigqueueinfo, pid, thread, info.si_signo, &info) != 0) continue;
      safe::wait_readable(listener.get(), deadline);
      const safe::ScopedFd connection = node::accept_same_user(listener.get());
      if (connection) safe::wait_readable(connection.get(), deadline);
      return node::receive_request(connection.get());
    }
    if (is_any_spared) safe::sleep_for(5ms);
  }
  return std::nullopt;
}

}  // namespace

void sample_from_outside(std::span<Outsider> outsiders, Targets& targets, safe::Deadline deadline) {
  std::vector<process::Task> tasks;
  for (Outsider& outsider : outsiders) {
    const process::ProcessState state = process::state_of(outsider.pid);
    if (state.is_stopped) outsider.caller.request->event.fate = Fate::stopped;
    if (!state.exists || state.is_dying) outsider.caller.request->event.fate = Fate::killed;
    open_files(outsider.pid, outsider.caller.attachments);
    tasks.emplace_back([&]() -> std::string {
      const node::Attachments& files = outsider.caller.attachments;
      if (outsider.caller.request->event.fate == Fate::killed) return {};
      if (!files[node::memory_fd])
        return fmt::format("it may not be read: {}", std::strerror(files[node::memory_fd].error()));
      return sample(outsider.pid, files, deadline.share(50, node::sampling_time));
    });
  }

  const std::vector<process::TaskResult> results = process::run_isolated(tasks, deadline);
  for (size_t index = 0; index < outsiders.size(); ++index) {
    Outsider& outsider = outsiders[index];
    const std::string problem =
        results[index].failure.empty() ? results[index].output : "reading it " + results[index].failure;
    auto summoned = !problem.empty() && outsider.has_agent
                        ? summon(outsider.pid, deadline.share(50, node::sampling_time))
                        : std::nullopt;
    if (summoned) outsider.caller.attachments = std::move(summoned->attachments);
    Target& target = targets.emplace_back(std::move(outsider.caller));
    if (!summoned) target.remark = problem;
    Fate& fate = target.request.event.fate;
    if (fate == Fate::running && target.threads.empty()) fate = Fate::unresponsive;
  }
}

}  // namespace rankstack::capture
