// Tracks the calls that start, complete or drop requests.
#pragma once

#include <utility>

#include "opal/pmpi/messages.h"
#include "util/safe/function_ref.h"

namespace rankstack::pmpi {

// Where a wildcard has matched, or whether a request was cancelled, shows only in a status that the program may have
// chosen to ignore.
class SpareStatuses {
 public:
  SpareStatuses() = default;
  SpareStatuses(const SpareStatuses&) = delete;
  SpareStatuses& operator=(const SpareStatuses&) = delete;
  ~SpareStatuses() {
    if (has_many_) give_back_many();
  }

  // Returns false if there is no memory.
  static bool start();
  // abi.no_status if there are not so many.
  Word take(int count);

 private:
  static void give_back_many();

  alignas(8) std::array<std::byte, 16 * largest_status> few_;
  bool has_many_ = false;
};

// For a request that is complete, and has a wildcard or was cancelled.
void count_by_status(const Request& request, Word status);

// The place of a request's status, if the call has given one for it.
[[gnu::always_inline]] inline int find_status(const Arguments& arguments, int place) {
  if (arguments.kind() == Kind::complete_all) return place;
  const int count = arguments.has('m') ? *arguments.integers('m') : 1;
  for (int index = 0; index < count; ++index) {
    if (arguments.integers('i')[index] == place) return index;
  }
  return -1;
}

// MPI may give the handle of a completed request to another thread before the call has returned, so the requests are
// out of the table meanwhile, in a list.
struct Claim {
  uint32_t first = 0;
  uint32_t unknown = 0;
  bool wants_status = false;
};

[[gnu::always_inline]] inline Claim claim_requests(Word array, int count) {
  auto& requests = books->requests;
  Claim claim;
  for (int place = count - 1; place >= 0; --place) {
    const Word handle = abi.handle_at(array, place);
    if (handle == abi.no_request || (handle & abi.done_mask) == abi.done_request) continue;
    const uint32_t slot = requests.claim(handle, shortcuts.is_shared);
    if (slot == requests.absent) {
      ++claim.unknown;
    } else if (Request& request = requests.values[slot]; request.is_active) {
      request.place = place;
      request.next = std::exchange(claim.first, slot + 1);
      claim.wants_status |= request.wants_status;
    } else {
      requests.settle(slot, handle);
    }
  }
  return claim;
}

[[gnu::always_inline]] inline void settle_requests(const Arguments& arguments, uint32_t first, bool has_found) {
  auto& requests = books->requests;
  for (uint32_t next = first; next != 0;) {
    const uint32_t slot = next - 1;
    Request& request = requests.values[slot];
    next = request.next;
    const bool is_gone = has_found && abi.handle_at(arguments['q'], request.place) != request.handle;
    if (is_gone || (has_found && request.is_persistent && find_status(arguments, request.place) >= 0)) {
      const record::Posting& posting = request.operation.posting;
      if (request.wants_status) [[unlikely]] {
        const int place = arguments['s'] != abi.no_status ? find_status(arguments, request.place) : -1;
        count_by_status(request, place >= 0 ? arguments['s'] + place * abi.status_size : abi.no_status);
      } else if (posting.need == record::Need::message) {
        count_received(account_of(posting.peer), record::Tally::of({posting.communicator, posting.tag}));
      }
      request.is_active = request.is_cancelled = false;
    }
    requests.settle(slot, is_gone ? 0 : request.handle);
  }
}

// After a call that has failed, and may have completed any of them.
void abandon_requests(Word array, uint32_t first);

[[gnu::always_inline]] inline void end_completion(const Arguments& arguments, const Claim& claim, int error,
                                                  bool has_found) {
  if (error != 0) [[unlikely]]
    return abandon_requests(arguments['q'], claim.first);
  settle_requests(arguments, claim.first, has_found);
}

// For a poll.
void copy_first_requests(Caller& caller, uint32_t first);

template <Id id>
[[gnu::always_inline]] inline int track_completion(Caller& caller, const Arguments& arguments, const auto& call) {
  constexpr Function function = function_of(id);
  constexpr bool polls = function.polls();
  const int count = function.has('k') ? arguments.integer('k') : 1;
  const Claim claim = arguments['q'] != 0 ? claim_requests(arguments['q'], count) : Claim();
  // Nothing is waited for, so a run of polls neither begins nor ends.
  if (claim.first == 0 && claim.unknown == 0) return call();

  SpareStatuses spare;
  if (claim.wants_status && arguments['s'] == abi.no_status) {
    arguments['s'] = spare.take(function.kind == Kind::complete_all || function.has('m') ? count : 1);
  }
  int error = 0;
  bool has_found = true;
  if constexpr (polls) {
    error = poll(caller, id, [&] { copy_first_requests(caller, claim.first); }, call);
    has_found = error != 0 || *arguments.integers(function.has('b') ? 'b' : 'm') != 0;
    if (has_found) withdraw(caller);
  } else {
    withdraw(caller);
    caller.own_count = 0;
    caller.first_request = claim.first;
    caller.unknown_requests = claim.unknown;
    error = block(caller, id, true, call);
    caller.first_request = caller.unknown_requests = 0;
  }

  end_completion(arguments, claim, error, has_found);
  return error;
}

// MPI_Start, MPI_Cancel and the others that complete nothing.
int track_request_call(Caller& caller, const Arguments& arguments, safe::FunctionRef<int()> call);

}  // namespace rankstack::pmpi
