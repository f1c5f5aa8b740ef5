// The books that a rank keeps of its MPI calls. They are of a fixed size, so that they
// can be read from outside the process, or from a copy. Only the pages that are used cost memory.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <ctime>

#include "mca/record/posting.h"
#include "opal/pmpi/safe/functions.h"
#include "opal/pmpi/safe/handle_table.h"

namespace rankstack::pmpi {

struct Operation {
  record::Posting posting;
  Id function{};
};

enum class Stage : uint8_t { outside, inside, polling };

// Times are in nanoseconds on this clock, which is read without a system call.
inline constexpr clockid_t call_clock = CLOCK_MONOTONIC_COARSE;

// Polls that are further apart are those of a rank that has other work.
inline constexpr int64_t longest_pause_in_polling = 2'000'000'000;

// A thread that has called MPI.
struct alignas(64) Caller {
  std::atomic<Stage> stage;  // is set after the rest
  Id function;
  uint8_t own_count;
  std::atomic<bool> is_in_poll;    // and not between two
  std::atomic<uint32_t> turn;      // counts the calls, and the runs of polls
  uint64_t frame;                  // of the wrapper that it is in, or 0
  std::atomic<int64_t> since;      // 0 for a call that is nearly always too quick to be worth timing
  std::atomic<int64_t> last_poll;  // is set after `since`
  int64_t finalizing_since;        // or 0. Callbacks and other tools still make calls then.
  uint32_t first_request;          // the slot of one of those that it waits for, plus 1
  uint32_t unknown_requests;
  std::array<Operation, 2> own;     // those without a request; of a poll, a copy of the first
  std::atomic<Word> last_datatype;  // another thread may clear it
  int64_t last_size;
  uint8_t polls_to_skip;  // before the clock is read again
  uint8_t poll_stride;
  // When an observer first saw that turn.
  std::atomic<uint32_t> seen_turn;
  std::atomic<int64_t> seen_at;
  std::atomic<int> thread;  // 0 if this one is free
};

// A thread's call at the moment when its own stack was sampled.
struct Glimpse {
  int64_t time;
  int64_t waited;
  Id function;
  uint8_t count;
  bool has_more;
  std::array<Operation, 2> operations;
};

struct Scope;

struct Request {
  Operation operation;
  bool is_persistent;
  bool is_active;
  bool is_cancelled;
  bool wants_status;  // for that, or for a wildcard
  Word handle;
  const Scope* scope;
  // While it is claimed by a call.
  uint32_t next;  // as first_request
  int place;      // in the call's array
};

struct HeldLock {
  int target;
  bool is_exclusive;
};

struct Members;

// A communicator, a window or a file. One that has been freed is kept until its place is needed.
struct Scope {
  uint64_t id;  // the same on all its members
  Members* members;
  int peers;  // how many ranks a message can go to
  int size;   // with both groups of an intercommunicator
  int own_rank;
  std::atomic<uint32_t> collectives;
  int64_t last_use;
  std::atomic<bool> is_live;
  bool is_predefined;
  bool is_in_doubt;  // a collective has failed, so its members may have counted differently
  Id made_by;
  uint8_t lock_count;
  std::array<HeldLock, 4> locks;
  std::array<Operation, 4> latest;  // collectives, by their number modulo the size
  std::array<char, 64> name;
};

// The first of the scopes.
inline constexpr uint32_t world_scope = 0;

struct Books {
  struct Counts {
    std::atomic<uint32_t> callers;
    std::atomic<uint32_t> scopes;
    std::atomic<uint32_t> accounts;
    std::atomic<uint32_t> helpers;
    std::atomic<bool> is_open;
    std::atomic<bool> has_lost_count;
    std::atomic<bool> has_more_peers;
    bool lets_all_threads_call;
  } counts;
  std::array<int, 256> helpers;  // the threads that MPI has started
  std::array<Caller, 1024> callers;
  std::array<Glimpse, 1024> glimpses;  // one for each caller
  std::array<Scope, 4096> scopes;
  std::array<record::Traffic, 16384> accounts;
  HandleTable<Request, 4> requests;
};

inline bool is_helper(const Books& of, int thread) {
  const auto* end = of.helpers.begin() + std::min<size_t>(of.counts.helpers, of.helpers.size());
  return std::find(of.helpers.begin(), end, thread) != end;
}

// Null unless this process has them.
inline Books* books;

// For those who look at the books from within the process. It gives a call that is not timed a start.
inline void observe(Caller& caller, int64_t now) {
  const uint32_t turn = caller.turn;
  if (caller.seen_turn == turn) return;
  caller.seen_at = now;
  caller.seen_turn = turn;
}

// How long a thread has been in its call, or polling; 0 if it is doing neither.
inline int64_t time_waited(const Caller& caller, int64_t now) {
  const Stage stage = caller.stage.load(std::memory_order_acquire);
  if (stage == Stage::inside || (stage == Stage::polling && caller.is_in_poll)) {
    int64_t since = caller.since;
    if (since == 0) since = caller.seen_turn == caller.turn ? caller.seen_at.load() : now;
    return std::max<int64_t>(now - since, 1);
  }
  const int64_t last_poll = caller.last_poll;
  if (stage == Stage::polling && now - last_poll <= longest_pause_in_polling)
    return std::max<int64_t>(last_poll - caller.since, 0);
  return caller.finalizing_since != 0 ? std::max<int64_t>(now - caller.finalizing_since, 1) : 0;
}

}  // namespace rankstack::pmpi
