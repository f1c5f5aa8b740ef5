// Which call each thread is in. Only its outermost call counts: one within it is MPI's own, or that of another tool.
#pragma once

#include <ctime>

#include "opal/pmpi/safe/books.h"

namespace rankstack::pmpi {

// Together, since every call reads them.
struct Shortcuts {
  std::atomic<void*> first_thread;  // which has the first caller; null while nothing is tracked
  Caller* first_caller;
  bool is_shared;  // several threads may be in MPI at once
};

inline Shortcuts shortcuts;

// For the thread that has initialized MPI.
bool start_following_threads();
void stop_following_threads();

// Null unless calls are being tracked, and there is room for one more thread.
Caller* caller_of_this_thread();

inline void lose_count() { books->counts.has_lost_count.store(true, std::memory_order_relaxed); }

// Null if the call is not to be tracked. `frame` is an address in the wrapper's own.
[[gnu::always_inline]] inline Caller* enter(const void* frame) {
  const bool is_first = __builtin_thread_pointer() == shortcuts.first_thread.load(std::memory_order_relaxed);
  Caller* caller = shortcuts.first_caller;
  if (!is_first) [[unlikely]]
    caller = caller_of_this_thread();
  if (caller == nullptr) [[unlikely]]
    return nullptr;
  const auto address = reinterpret_cast<uint64_t>(frame);
  if (caller->frame != 0) [[unlikely]] {
    if (address < caller->frame) return nullptr;
    // The last call never returned: an error handler has thrown an exception or jumped.
    lose_count();
  }
  caller->frame = address;
  return caller;
}

[[gnu::always_inline]] inline void leave(Caller& caller) { caller.frame = 0; }

[[gnu::always_inline]] inline int64_t read_call_clock() {
  timespec time;
  clock_gettime(call_clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

// The turn comes first, so that an observer never takes the last call's start for that of this one.
[[gnu::always_inline]] inline void publish(Caller& caller, Id function, Stage stage, int64_t now) {
  caller.function = function;
  caller.turn.store(caller.turn.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  caller.since.store(now, std::memory_order_release);
  caller.stage.store(stage, std::memory_order_release);
}

// Before the books are changed again.
[[gnu::always_inline]] inline void withdraw(Caller& caller) {
  caller.stage.store(Stage::outside, std::memory_order_relaxed);
  std::atomic_thread_fence(std::memory_order_release);
}

// Returns whether the caller's own operations are to be filled in, which is worth doing once in each tick of the clock.
bool time_poll(Caller& caller, Id function);

[[gnu::always_inline]] inline int make_poll(Caller& caller, const auto& call) {
  caller.is_in_poll.store(true, std::memory_order_release);
  const int error = call();
  caller.is_in_poll.store(false, std::memory_order_release);
  return error;
}

// A run of polls lasts until one of them finds something, or another call is made.
[[gnu::always_inline]] inline int poll(Caller& caller, Id function, const auto& describe, const auto& call) {
  if (caller.stage.load(std::memory_order_relaxed) == Stage::polling && caller.polls_to_skip != 0) [[likely]] {
    --caller.polls_to_skip;
  } else if (time_poll(caller, function)) {
    describe();
  }
  return make_poll(caller, call);
}

// Once the call's operations are in the books.
[[gnu::always_inline]] inline int block(Caller& caller, Id function, bool is_timed, const auto& call) {
  publish(caller, function, Stage::inside, is_timed ? read_call_clock() : 0);
  const int error = call();
  withdraw(caller);
  return error;
}

// Adds to a count that other threads may be adding to, and returns the sum.
[[gnu::always_inline]] inline uint32_t add_to(uint32_t& count, uint32_t amount) {
  return __builtin_expect(shortcuts.is_shared, false)
             ? std::atomic_ref(count).fetch_add(amount, std::memory_order_relaxed) + amount
             : count += amount;
}

// Takes the next place of an array that only grows. Returns its size if it is full.
inline uint32_t take_place(std::atomic<uint32_t>& count, uint32_t size) {
  uint32_t place = count;
  while (place < size && !count.compare_exchange_weak(place, place + 1)) {
  }
  return place;
}

}  // namespace rankstack::pmpi
