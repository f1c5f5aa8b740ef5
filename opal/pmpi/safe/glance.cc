#include "opal/pmpi/safe/glance.h"

#include <linux/futex.h>
#include <sys/time.h>

#include <algorithm>
#include <optional>
#include <span>

#include "opal/node/safe/sample.h"
#include "util/safe/strings.h"
#include "util/safe/text.h"

namespace rankstack::pmpi {
namespace {

using safe::sys;

template <class T, size_t size>
std::span<const T> used(const std::array<T, size>& all, uint32_t count) {
  return {all.data(), std::min<size_t>(count, size)};
}

uint32_t mark_of(const Caller& caller) { return caller.turn << 2 | static_cast<uint32_t>(caller.stage.load()); }

// Whether it sleeps, with no time limit, until another thread of this process wakes it or ends: in a mutex, a condition
// variable, an idle pool or pthread_join.
bool is_parked(int tasks, int thread) {
  std::array<char, 256> buffer;
  const safe::ScopedFd file = safe::open_at(tasks, safe::FixedText<32>(thread, "/syscall").c_str());
  const long size = sys(SYS_read, file.get(), buffer.data(), buffer.size());
  std::string_view rest(buffer.data(), static_cast<size_t>(std::max(size, 0L)));
  if (safe::parse_number<int>(safe::take_word(rest)) != SYS_futex) return false;
  std::array<uint64_t, 4> arguments{};
  for (uint64_t& each : arguments)
    each = safe::parse_number<uint64_t>(safe::skip(safe::take_word(rest), 2), 16).value_or(1);
  const auto [address, operation, value, time_limit] = arguments;
  const auto command = static_cast<int>(operation) & FUTEX_CMD_MASK;
  if ((command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) || time_limit != 0) return false;
  return (operation & FUTEX_PRIVATE_FLAG) != 0 || sys(SYS_tgkill, safe::process_id(), value, 0) == 0;
}

// Its handler may wake any thread.
bool is_alarm_set() {
  itimerval timer{};
  sys(SYS_getitimer, ITIMER_REAL, &timer);
  return timer.it_value.tv_sec != 0 || timer.it_value.tv_usec != 0;
}

// Nothing if a thread is free to begin a call. Otherwise a sum that changes when one of those that are parked has run.
std::optional<uint64_t> sum_up_parked_threads(int tasks) {
  const auto callers = used(books->callers, books->counts.callers);
  std::optional<uint64_t> sum = 0;
  const int error = safe::for_each_entry("/proc/self/task", [&](std::string_view name) {
    const std::optional<int> thread = safe::parse_number<int>(name);
    if (!thread || !sum) return;
    const auto caller = std::ranges::find_if(callers, [&](const Caller& each) { return each.thread == thread; });
    if (caller != callers.end() ? caller->stage == Stage::inside || caller->finalizing_since != 0
                                : !books->counts.lets_all_threads_call || is_helper(*books, *thread))
      return;
    const node::ThreadStatus status = node::read_thread_status(tasks, *thread);
    if (status.name.data() == node::attendant_name) return;
    *sum += record::mix(*thread, status.sleeps + status.preemptions);
    if (!status.has_ended() && (!is_parked(tasks, *thread) || is_alarm_set())) sum.reset();
  });
  return error == 0 ? sum : std::nullopt;
}

// Threads that wake each other are each found asleep, but not twice in the same sleep.
bool has_free_thread() {
  const safe::ScopedFd tasks = safe::open_file("/proc/self/task", O_PATH);
  const std::optional<uint64_t> first = sum_up_parked_threads(tasks.get());
  return !tasks || !first || first != sum_up_parked_threads(tasks.get());
}

}  // namespace

int64_t time_on_call_clock() {
  timespec time{};
  sys(SYS_clock_gettime, call_clock, &time);
  return time.tv_sec * std::nano::den + time.tv_nsec;
}

void take_glimpse() {
  if (books == nullptr) return;
  const auto callers = used(books->callers, books->counts.callers);
  const int thread = safe::thread_id();
  const auto caller = std::ranges::find_if(callers, [&](const Caller& each) { return each.thread == thread; });
  if (caller == callers.end()) return;
  Glimpse& glimpse = books->glimpses[caller - callers.begin()];
  const int64_t now = time_on_call_clock();
  glimpse = {now,
             caller->stage == Stage::inside ? time_waited(*caller, now) : 0,
             caller->function,
             caller->own_count,
             false,
             caller->own};
  uint32_t next = caller->first_request;
  for (; next != 0 && glimpse.count < glimpse.operations.size(); next = books->requests.values[next - 1].next) {
    glimpse.operations[glimpse.count++] = books->requests.values[next - 1].operation;
  }
  glimpse.has_more = next != 0 || caller->unknown_requests != 0;
}

Glancer::Glancer() {
  if (books == nullptr) return;
  for (; count_ < used(books->callers, books->counts.callers).size(); ++count_) {
    marks_[count_] = mark_of(books->callers[count_]);
    observe(books->callers[count_], start_);
  }
}

Glance Glancer::finish(safe::FunctionRef<void(const void* start, size_t size)> copy) const {
  Glance glance{.start = start_, .time = time_on_call_clock(), .has_free_thread = has_free_thread()};
  const auto copy_used = [&](const auto& all, uint32_t count) { copy(all.data(), used(all, count).size_bytes()); };
  // The counts come first, so they promise no more than is copied.
  copy(&books->counts, sizeof books->counts);
  copy(&books->requests.deepest, sizeof books->requests.deepest);
  copy_used(books->callers, books->counts.callers);
  copy_used(books->glimpses, books->counts.callers);
  copy_used(books->scopes, books->counts.scopes);
  copy_used(books->accounts, books->counts.accounts);
  const uint32_t slots = books->requests.slots_down_to(books->requests.deepest);
  copy_used(books->requests.keys, slots);
  copy_used(books->requests.values, slots);
  // Pairs with withdraw: a change that was copied shows in its caller's mark.
  std::atomic_thread_fence(std::memory_order_acquire);

  const auto callers = used(books->callers, books->counts.callers);
  for (size_t index = 0; index < callers.size(); ++index) {
    glance.has_moved[index] = index >= count_ || marks_[index] != mark_of(callers[index]);
  }
  return glance;
}

}  // namespace rankstack::pmpi
