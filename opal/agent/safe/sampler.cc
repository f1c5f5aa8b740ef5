#include "opal/agent/safe/sampler.h"

#include <linux/futex.h>

#include <atomic>

#include "opal/agent/safe/live_helper.h"
#include "opal/agent/safe/private_signal.h"
#include "opal/agent/safe/stop_threads.h"
#include "opal/node/safe/sample.h"
#include "opal/pmpi/safe/glance.h"
#include "util/safe/dumpable.h"
#include "util/safe/signals.h"
#include "util/safe/strings.h"

namespace rankstack::agent {
namespace {

using namespace std::chrono_literals;
using safe::sys;

struct Wanted {
  int thread;
  int timer;                  // -1 until it is asked
  node::ThreadStatus status;  // when it was asked
  safe::Duration used;
  bool is_signalled;
  std::atomic<bool> is_done;
};

// Static, since a signal may arrive after its sample is over. A termination can begin one during a snapshot's.
struct Round {
  std::atomic<int> owner;  // a pid and not a flag, since a forked child inherits it
  std::atomic<bool> is_open;
  std::atomic<int> answering;
  std::atomic<int> answers;
  node::SampleWriter* writer;
  std::span<Wanted> wanted;
};

std::array<Round, 4> rounds;
std::atomic<int> resting_process;

Round* claim_round() {
  const int pid = safe::process_id();
  for (Round& round : rounds) {
    if (round.owner.exchange(pid) == pid) continue;
    round.answering = 0;
    return &round;
  }
  return nullptr;
}

std::span<Wanted> list_other_threads(int tasks, const safe::ScopedPages& pages) {
  const std::span room(reinterpret_cast<Wanted*>(pages.bytes().data()), pages.bytes().size() / sizeof(Wanted));
  const int own = safe::thread_id();
  size_t count = 0;
  safe::for_each_entry("/proc/self/task", [&](std::string_view name) {
    const int thread = safe::parse_number<int>(name).value_or(own);
    if (thread == own || count == room.size() || node::read_thread_status(tasks, thread).has_ended()) return;
    room[count].thread = thread;
    room[count++].timer = -1;
  });
  return room.first(count);
}

// The kernel's name for the clock of a thread's processor time.
clockid_t clock_of(int thread) { return static_cast<clockid_t>(~static_cast<unsigned>(thread) << 3 | 6); }

safe::Duration time_used_by(int thread) {
  timespec time{};
  sys(SYS_clock_gettime, clock_of(thread), &time);
  return std::chrono::seconds(time.tv_sec) + safe::Duration(time.tv_nsec);
}

// The timer is looked at only at a tick, and none may ever find a thread that yields its processor at once, as MPI does
// on a crowded node. Such a thread is in no long call, so a plain signal can cut short only one that is then restarted.
void signal_if_yielding(Round& round, Wanted& wanted, const node::ThreadStatus& status) {
  const auto turns = static_cast<int64_t>(status.preemptions - wanted.status.preemptions);
  if (wanted.is_signalled || turns < 2) return;
  const safe::Duration used = time_used_by(wanted.thread);
  if (status.sleeps != wanted.status.sleeps || used - wanted.used > turns * 200us) {
    // One page fault or one long turn must not rule it out for good, so the count starts again.
    wanted.status = status;
    wanted.used = used;
    return;
  }
  siginfo_t info{.si_signo = private_signal, .si_code = SI_QUEUE};
  info.si_value.sival_ptr = &round;
  wanted.is_signalled = sys(SYS_rt_tgsigqueueinfo, safe::process_id(), wanted.thread, private_signal, &info) == 0;
}

void ask(Round& round, Wanted& wanted, const node::ThreadStatus& status) {
  wanted.status = status;
  wanted.used = time_used_by(wanted.thread);
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = private_signal;
  event.sigev_value.sival_ptr = &round;
  event._sigev_un._tid = wanted.thread;
  const long error = sys(SYS_timer_create, clock_of(wanted.thread), &event, &wanted.timer);
  if (error != 0) wanted.timer = -1;
  if (error == -EINVAL && sys(SYS_tgkill, safe::process_id(), wanted.thread, 0) == -ESRCH) wanted.is_done = true;
  const itimerspec at_once{{}, {0, 1}};
  if (error == 0) sys(SYS_timer_settime, wanted.timer, 0, &at_once, nullptr);
}

// Returns whether any thread is still wanted.
bool look_again(Round& round, int tasks, bool may_ask) {
  bool is_any_left = false;
  for (Wanted& wanted : round.wanted) {
    if (wanted.is_done) continue;
    const bool is_read = round.writer->add_if_blocked(tasks, wanted.thread);
    const node::ThreadStatus status = is_read ? node::ThreadStatus() : node::read_thread_status(tasks, wanted.thread);
    if (is_read || status.has_ended()) {
      wanted.is_done = true;
      continue;
    }
    if (safe::cpu::can_restart_calls && wanted.timer >= 0) signal_if_yielding(round, wanted, status);
    if (may_ask && wanted.timer < 0) ask(round, wanted, status);
    is_any_left = true;
  }
  return is_any_left;
}

void sample_other_threads(node::SampleWriter& writer, safe::Deadline deadline) {
  const safe::ScopedFd tasks = safe::open_file("/proc/self/task", O_PATH);
  const safe::ScopedPages pages(node::StoppedThreads::capacity * sizeof(Wanted));
  Round* round = claim_round();
  if (round == nullptr) return;
  round->writer = &writer;
  round->wanted = list_other_threads(tasks.get(), pages);
  round->is_open = true;

  if (look_again(*round, tasks.get(), false)) {
    const bool may_ask = take_private_signal();
    // Looking often would take the processor from the very thread that is waited for.
    for (safe::Duration pause = 2ms; !deadline.passed(); pause = std::min<safe::Duration>(2 * pause, 64ms)) {
      const int answers = round->answers;
      if (!look_again(*round, tasks.get(), may_ask)) break;
      const timespec time = safe::to_timespec(deadline.share(100, pause).left());
      sys(SYS_futex, &round->answers, FUTEX_WAIT_PRIVATE, answers, &time);
    }
  }

  round->is_open = false;
  while (round->answering != 0) safe::sleep_for(100us);
  for (const Wanted& wanted : round->wanted) {
    if (wanted.timer >= 0) sys(SYS_timer_delete, wanted.timer);
    if (!wanted.is_done) writer.add_missed(tasks.get(), wanted.thread);
  }
  round->owner = 0;
}

}  // namespace

bool answer_sample_timer(const siginfo_t& info, const safe::cpu::Registers& registers) {
  const auto round = std::ranges::find(rounds, info.si_value.sival_ptr, [](Round& each) -> void* { return &each; });
  if ((info.si_code != SI_TIMER && info.si_code != SI_QUEUE) || round == rounds.end()) return false;
  ++round->answering;
  if (round->is_open) {
    const auto wanted = std::ranges::find(round->wanted, safe::thread_id(), &Wanted::thread);
    run_on_own_stack([&] {
      if (wanted == round->wanted.end() || wanted->is_done.exchange(true)) return;
      pmpi::take_glimpse();
      round->writer->add_whole(state_of_this_thread(registers));
    });
  }
  --round->answering;
  ++round->answers;
  sys(SYS_futex, &round->answers, FUTEX_WAKE_PRIVATE, 1);
  // A crash that comes meanwhile stops the thread that would end the rest.
  const timespec longest = safe::to_timespec(node::longest_rest);
  sys(SYS_futex, &resting_process, FUTEX_WAIT_PRIVATE, safe::process_id(), &longest);
  return true;
}

ScopedRest::ScopedRest() { resting_process = safe::process_id(); }

ScopedRest::~ScopedRest() {
  resting_process = 0;
  sys(SYS_futex, &resting_process, FUTEX_WAKE_PRIVATE, INT32_MAX);
}

node::Attachments take_sample(const safe::cpu::Registers* own, safe::Deadline deadline) {
  node::Attachments files;
  files[node::maps_fd] = node::make_memory_file();
  files[node::threads_fd] = node::make_memory_file();
  node::SampleWriter writer(files[node::maps_fd].get(), files[node::threads_fd].get(), node::SampleWriter::own_memory);
  if (!writer.copy_mappings(safe::open_file("/proc/thread-self/maps").get())) return {};

  if (own != nullptr) writer.add_whole(state_of_this_thread(*own));
  const pmpi::Glancer glancer;
  sample_other_threads(writer, deadline);
  if (pmpi::books != nullptr && pmpi::books->counts.is_open) {
    const pmpi::Glance glance =
        glancer.finish([&](const void* start, size_t size) { writer.add_own(node::Sampled::memory, start, size); });
    writer.add_own(node::Sampled::glance, &glance, sizeof glance);
  }
  files[node::task_fd] = safe::open_file("/proc/thread-self", O_PATH);
  files[node::program_fd] = safe::open_file("/proc/thread-self/exe", O_PATH);
  // A process that keeps its memory from its own user shows only its stacks.
  if (safe::is_dumpable()) files[node::memory_fd] = safe::open_file("/proc/thread-self/mem");
  return files;
}

}  // namespace rankstack::agent
