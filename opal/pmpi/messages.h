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

// One call. Its work is done where it delays no message: before a receive, and after a send.
template <Id id>
class MessageCall {
 public:
  [[gnu::always_inline]] MessageCall(Caller& caller, const Arguments& arguments)
      : scope_(find_scope(arguments.handle('c'))),
        first_(describe_message(caller, arguments, scope_, first_need_of(function.kind), false)),
        last_(is_exchange ? describe_message(caller, arguments, scope_, record::Need::message, true) : first_) {
    if (function.kind == Kind::buffered_send) last_.need = record::Need::nothing;
    if (receives) last_.number = add_to(receive_count, 1);
    if (!completes_receive) return;
    account_ = last_.tag != record::any ? account_of(last_.peer) : nullptr;
    message_ = record::Tally::of({last_.communicator, last_.tag});
    // Keeps the compiler from putting that off.
    asm("" : "+r"(message_.hashes));
  }

  [[gnu::always_inline]] bool wants_status() const { return completes_receive && account_ == nullptr; }

  [[gnu::always_inline]] bool is_worth_timing() const {
    return !makes_request && (function.kind != Kind::send || static_cast<uint64_t>(first_.bytes) >= untimed_bytes);
  }

  [[gnu::always_inline]] void describe(Caller& caller) const {
    store(caller.own[0], is_exchange ? first_ : last_, id);
    if (is_exchange) store(caller.own[1], last_, id);
    caller.own_count = is_exchange ? 2 : 1;
  }

  [[gnu::always_inline]] void finish(const Arguments& arguments, int error) {
    if (error != 0) [[unlikely]] {
      // The message may have gone all the same.
      if (sends && !is_refusal(error)) lose_count();
      return;
    }
    if (sends && !is_persistent) {
      const uint32_t number = count_sent(first_.peer, {first_.communicator, first_.tag});
      if (!receives) last_.number = number;
    }
    if (makes_request) add_request(arguments.handle_behind('q'), last_, id, scope_, is_persistent);
    if (wants_status()) [[unlikely]]
      count_receipt(record::Posting(last_), scope_, arguments['s']);
    count_received(account_, message_);
  }

 private:
  static constexpr Function function = function_of(id);
  static constexpr bool is_exchange = function.kind == Kind::exchange;
  static constexpr bool sends = function.kind != Kind::receive && function.kind != Kind::probe;
  static constexpr bool receives = !sends || is_exchange;
  static constexpr bool completes_receive = function.has('s');
  static constexpr bool makes_request = function.has('q');
  static constexpr bool is_persistent = function.is_persistent();

  const Scope* scope_;
  record::Posting first_;
  record::Posting last_;  // the same, but for an exchange
  record::Traffic* account_ = nullptr;
  record::Tally message_;
};

// `call` makes the call with the arguments as they then are.
template <Id id>
[[gnu::always_inline]] inline int track_message(Caller& caller, const Arguments& arguments, const auto& call) {
  MessageCall<id> message(caller, arguments);
  alignas(8) std::array<std::byte, largest_status> status;
  if (message.wants_status() && arguments['s'] == abi.no_status) [[unlikely]]
    arguments['s'] = reinterpret_cast<Word>(status.data());

  int error = 0;
  if constexpr (function_of(id).polls()) {
    error = poll(caller, id, [&]() __attribute__((always_inline)) { message.describe(caller); }, call);
    if (error == 0 && *arguments.integers('b') == 0) return error;
    withdraw(caller);
  } else {
    withdraw(caller);
    message.describe(caller);
    error = block(caller, id, message.is_worth_timing(), call);
  }
  message.finish(arguments, error);
  return error;
}

}  // namespace rankstack::pmpi
