// Tracks sends, receives and probes. This is the path of every message, so all of it is inlined into each wrapper.
#pragma once

#include "opal/pmpi/accounts.h"
#include "opal/pmpi/datatypes.h"
#include "opal/pmpi/scopes.h"

namespace rankstack::pmpi {

inline uint32_t receive_count;

// A send of this size returns at once, unless something is very wrong.
inline constexpr int64_t untimed_bytes = 1 << 10;

inline bool has_wildcard(const record::Posting& receive) {
  return receive.need == record::Need::message && (receive.peer == record::any || receive.tag == record::any);
}

// A receive has ended. `status` is read only for a wildcard.
void count_receipt(const record::Posting& receive, const Scope* scope, Word status);

// Member by member: a copy in wide pieces would have to wait for the narrow stores that have just been made.
[[gnu::always_inline]] inline void store(Operation& into, const record::Posting& posting, Id function) {
  const auto put = [](auto& member, auto value) { *static_cast<volatile decltype(value)*>(&member) = value; };
  put(into.posting.communicator, posting.communicator);
  put(into.posting.bytes, posting.bytes);
  put(into.posting.peer, posting.peer);
  put(into.posting.tag, posting.tag);
  put(into.posting.number, posting.number);
  put(into.posting.need, posting.need);
  put(into.function, function);
}

// One half of a call.
[[gnu::always_inline]] inline record::Posting describe_message(Caller& caller, const Arguments& arguments,
                                                               const Scope* scope, record::Need need,
                                                               bool is_second_half) {
  static_assert(any_tag == record::any);
  const int rank = arguments.integer(is_second_half ? 'P' : 'p');
  const bool has_own_count = is_second_half && arguments.has('N');
  const int64_t bytes = has_own_count ? bytes_of(caller, arguments, 'N', 'T') : bytes_of(caller, arguments, 'n', 't');
  int peer = scope != nullptr ? world_rank_of(*scope, rank) : record::none;
  if (peer == record::none) [[unlikely]] {
    if (scope != nullptr && is_reception(need) && rank == abi.any_source) {
      peer = record::any;
    } else {
      need = rank == abi.no_process ? record::Need::nothing : record::Need::unknown;
    }
  }
  return {scope != nullptr ? scope->id : 0, bytes, peer, arguments.integer(is_second_half ? 'G' : 'g'), 0, need};
}

// After the call that has made it.
[[gnu::always_inline]] inline void add_request(Word handle, const record::Posting& posting, Id function,
                                               const Scope* scope, bool is_persistent) {
  if ((handle & abi.done_mask) == abi.done_request) {
    if (!is_persistent && posting.need == record::Need::message)
      count_receipt(record::Posting(posting), scope, abi.no_status);
    return;
  }
  auto& requests = books->requests;
  const uint32_t slot = requests.claim_for(handle, shortcuts.is_shared);
  if (slot == requests.absent) [[unlikely]]
    return lose_count();
  Request& request = requests.values[slot];
  store(request.operation, posting, function);
  request.is_persistent = is_persistent;
  request.is_active = !is_persistent;
  request.wants_status = has_wildcard(posting);
  request.is_cancelled = false;
  request.scope = scope;
  request.handle = handle;
  requests.settle(slot, handle);
}

constexpr record::Need first_need_of(Kind kind) {
  if (kind == Kind::synchronous_send) return record::Need::receive;
  if (kind == Kind::receive) return record::Need::message;
  return kind == Kind::probe ? record::Need::sight_of_message : record::Need::receive_or_room;
}

// `call` makes the call with the arguments as they then are.
template <Id id>
[[gnu::always_inline]] inline int track_message(Caller& caller, const Arguments& arguments, const auto& call) {
  constexpr Function function = function_of(id);
  constexpr bool sends = function.kind != Kind::receive && function.kind != Kind::probe;
  constexpr bool receives = !sends || function.kind == Kind::exchange;
  constexpr bool is_persistent = function.is_persistent();

  const Scope* scope = find_scope(arguments.handle('c'));
  const record::Posting first = describe_message(caller, arguments, scope, first_need_of(function.kind), false);
  record::Posting last =
      sends && receives ? describe_message(caller, arguments, scope, record::Need::message, true) : first;
  if (function.kind == Kind::buffered_send) last.need = record::Need::nothing;
  if (receives) last.number = add_to(receive_count, 1);
  const auto describe = [&] __attribute__((always_inline)) {
    store(caller.own[0], sends && receives ? first : last, id);
    if (sends && receives) store(caller.own[1], last, id);
    caller.own_count = sends && receives ? 2 : 1;
  };

  // Work is done where it delays no message: before a receive, and after a send.
  constexpr bool completes_receive = function.has('s');
  record::Traffic* account = completes_receive && last.tag != record::any ? account_of(last.peer) : nullptr;
  record::Tally message = record::Tally::of({last.communicator, last.tag});
  if (completes_receive) asm("" : "+r"(message.hashes));
  alignas(8) std::array<std::byte, largest_status> status;
  if (completes_receive && account == nullptr && arguments['s'] == abi.no_status) [[unlikely]] {
    arguments['s'] = reinterpret_cast<Word>(status.data());
  }

  int error = 0;
  if constexpr (function.polls()) {
    error = poll(caller, id, describe, call);
    if (error == 0 && *arguments.integers('b') == 0) return error;
    withdraw(caller);
  } else {
    withdraw(caller);
    describe();
    const bool is_quick =
        function.has('q') || (function.kind == Kind::send && static_cast<uint64_t>(first.bytes) < untimed_bytes);
    error = block(caller, id, !is_quick, call);
  }

  if (error != 0) [[unlikely]] {
    // The message may have gone all the same.
    if (sends && !is_refusal(error)) lose_count();
    return error;
  }
  if (sends && !is_persistent) {
    const uint32_t number = count_sent(first.peer, {first.communicator, first.tag});
    if (!receives) last.number = number;
  }
  if (function.has('q')) add_request(arguments.handle_behind('q'), last, id, scope, is_persistent);
  if (completes_receive && account == nullptr) [[unlikely]]
    count_receipt(record::Posting(last), scope, arguments['s']);
  count_received(account, message);
  return error;
}

}  // namespace rankstack::pmpi
