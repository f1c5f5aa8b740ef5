// Tracks sends, receives and probes. This is the path of every message, so all of it is inlined into each wrapper.
#pragma once

#include "opal/pmpi/accounts.h"
#include "opal/pmpi/datatypes.h"
#include "opal/pmpi/scopes.h"

namespace rankstack::pmpi {

inline uint32_t receive_count;

inline bool has_wildcard(const record::Posting& receive) {
  return receive.need == record::Need::message && (receive.peer == record::any || receive.tag == record::any);
}

// A receive has ended. `status` is read only for a wildcard.
[[gnu::always_inline]] inline void count_receipt(const record::Posting& receive, const Scope* scope, Word status) {
  if (receive.need != record::Need::message) return;
  if (!has_wildcard(receive)) return count_received(receive.peer, {receive.communicator, receive.tag});
  if (status == abi.no_status) return lose_count();
  const auto* source_and_tag = reinterpret_cast<const int*>(status + abi.source_in_status);
  int peer = receive.peer;
  if (peer == record::any) {
    peer = scope->id == receive.communicator ? world_rank_of(*scope, source_and_tag[0]) : record::none;
  }
  if (peer == record::none) lose_count();
  count_received(peer, {receive.communicator, source_and_tag[1]});
}

// One half of a call. Bad arguments give one that is not counted, or that is taken back when the call fails.
[[gnu::always_inline]] inline record::Posting describe_message(const Arguments& arguments, const Scope* scope,
                                                               record::Need need, bool is_second_half) {
  const int rank = arguments.integer(is_second_half ? 'P' : 'p');
  const bool has_own_count = is_second_half && arguments.has('N');
  record::Posting posting{.bytes = has_own_count ? bytes_of(arguments, 'N', 'T') : bytes_of(arguments, 'n', 't'),
                          .tag = arguments.integer(is_second_half ? 'G' : 'g'),
                          .need = need};
  static_assert(any_tag == record::any);
  if (scope != nullptr) {
    posting.communicator = scope->id;
    posting.peer = is_reception(need) && rank == abi.any_source ? record::any : world_rank_of(*scope, rank);
  }
  if (posting.peer == record::none)
    posting.need = rank == abi.no_process ? record::Need::nothing : record::Need::unknown;
  return posting;
}

// After the call that has made it.
[[gnu::always_inline]] inline void add_request(Word handle, const Operation& operation, const Scope* scope,
                                               bool is_persistent) {
  const record::Posting& posting = operation.posting;
  if ((handle & abi.done_mask) == abi.done_request) {
    if (!is_persistent) count_receipt(posting, scope, abi.no_status);
    return;
  }
  auto& requests = books->requests;
  const uint32_t slot = requests.claim_for(handle, shortcuts.is_shared);
  if (slot == requests.absent) return lose_count();
  requests.values[slot] = {
      .operation = operation,
      .is_persistent = is_persistent,
      .is_active = !is_persistent,
      .scope = scope != nullptr ? static_cast<uint32_t>(scope - books->scopes.data()) : world_scope};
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
  constexpr bool polls = function.polls();

  Scope* scope = find_scope(arguments.handle('c'));
  if (!polls) withdraw(caller);
  // A poll leaves the books as they are most of the time.
  std::array<Operation, 2> of_poll;
  std::array<Operation, 2>& own = polls ? of_poll : caller.own;
  own[0] = {describe_message(arguments, scope, first_need_of(function.kind), false), id};
  if (sends && receives) own[1] = {describe_message(arguments, scope, record::Need::message, true), id};
  Operation& last = own[sends && receives ? 1 : 0];
  if (sends && !is_persistent) count_sent(own[0].posting);
  if (function.kind == Kind::buffered_send) last.posting.need = record::Need::nothing;
  if (receives) last.posting.number = add_to(receive_count, 1);

  alignas(8) std::array<std::byte, largest_status> status;
  if (function.has('s') && has_wildcard(last.posting) && arguments['s'] == abi.no_status) {
    arguments['s'] = reinterpret_cast<Word>(status.data());
  }
  int error = 0;
  if constexpr (polls) {
    const auto describe = [&] {
      caller.own[0] = last;
      caller.own_count = 1;
    };
    error = poll(caller, id, describe, call);
    if (error == 0 && *arguments.integers('b') == 0) return error;
    withdraw(caller);
  } else {
    caller.own_count = sends && receives ? 2 : 1;
    error = block(caller, id, call);
  }

  if (error != 0) [[unlikely]] {
    // Half of an exchange may have been done.
    if (sends && receives && !is_refusal(error)) lose_count();
    if (sends && !is_persistent) uncount_sent(own[0].posting);
  } else if (function.has('q')) {
    add_request(arguments.handle_behind('q'), last, scope, is_persistent);
  } else if (function.has('s')) {
    count_receipt(last.posting, scope, arguments['s']);
  }
  return error;
}

}  // namespace rankstack::pmpi
