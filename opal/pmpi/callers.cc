#include "opal/pmpi/callers.h"

#include <pthread.h>
#include <unistd.h>

namespace rankstack::pmpi {
namespace {

pthread_key_t caller_of_thread;

void release_at_thread_exit(void* value) {
  Caller& caller = *static_cast<Caller*>(value);
  if (&caller == books->callers.data()) shortcuts.first_thread = nullptr;
  withdraw(caller);
  leave(caller);
  caller.thread = 0;
}

Caller* add_this_thread() {
  const int thread = gettid();
  constexpr uint32_t capacity = std::tuple_size_v<decltype(Books::callers)>;
  for (uint32_t place = 0; place < books->counts.callers || take_place(books->counts.callers, capacity) < capacity;) {
    Caller& caller = books->callers[place++];
    if (int free = 0; !caller.thread.compare_exchange_strong(free, thread)) continue;
    if (place > 1) shortcuts.is_shared = true;
    pthread_setspecific(caller_of_thread, &caller);
    return &caller;
  }
  lose_count();
  return nullptr;
}

}  // namespace

bool start_following_threads() {
  if (pthread_key_create(&caller_of_thread, release_at_thread_exit) != 0) return false;
  shortcuts.first_caller = add_this_thread();
  books->counts.is_open = true;
  shortcuts.first_thread = __builtin_thread_pointer();
  return true;
}

void stop_following_threads() {
  shortcuts.first_thread = nullptr;
  if (books != nullptr) books->counts.is_open = false;
}

bool time_poll(Caller& caller, Id function) {
  // Few enough that polls which suddenly come slowly are soon noticed.
  constexpr int longest_stride = 127;
  const int64_t now = read_call_clock();
  const int64_t pause = now - caller.last_poll.load(std::memory_order_relaxed);
  const bool goes_on = caller.stage.load(std::memory_order_relaxed) == Stage::polling;
  const bool is_same_tick = goes_on && pause == 0;
  caller.polls_to_skip = caller.poll_stride = is_same_tick ? std::min(2 * caller.poll_stride + 1, longest_stride) : 0;
  if (is_same_tick) return false;
  caller.function = function;
  if (!goes_on || pause > longest_pause_in_polling) publish(caller, function, Stage::polling, now);
  caller.last_poll.store(now, std::memory_order_release);
  return true;
}

Caller* caller_of_this_thread() {
  if (books == nullptr || !books->counts.is_open.load(std::memory_order_acquire)) return nullptr;
  auto* known = static_cast<Caller*>(pthread_getspecific(caller_of_thread));
  return known != nullptr ? known : add_this_thread();
}

}  // namespace rankstack::pmpi
