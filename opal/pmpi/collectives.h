// Tracks the calls on a communicator, a window or a file that are not messages.
#pragma once

#include "opal/pmpi/messages.h"

namespace rankstack::pmpi {

template <Id id>
[[gnu::always_inline]] inline Word handle_of_scope(const Arguments& arguments) {
  constexpr char by_value = function_of(id).first_of("cwf");
  constexpr char by_pointer = function_of(id).first_of("CWF");
  if constexpr (by_value != '\0') return arguments.handle(by_value);
  if constexpr (by_pointer != '\0') return arguments.handle_behind(by_pointer);
  return 0;
}

[[gnu::always_inline]] inline record::Posting describe_collective(Caller& caller, const Arguments& arguments,
                                                                  const Scope& scope) {
  using record::Need;
  record::Posting posting{.communicator = scope.id,
                          .number = scope.collectives.load(std::memory_order_relaxed) + 1,
                          .need = Need::some_members};
  // Between two groups, roots and sizes mean something else on each side.
  if (scope.peers != scope.size) [[unlikely]]
    return posting;

  const bool is_root = arguments.has('p') && arguments.integer('p') == scope.own_rank;
  if (arguments.has('p')) posting.peer = world_rank_of(scope, arguments.integer('p'));
  posting.bytes =
      is_root && arguments.has('N') ? bytes_of(caller, arguments, 'N', 'T') : bytes_of(caller, arguments, 'n', 't');
  // Only data that has to come from a rank makes it sure that MPI waits for that rank.
  const Kind kind = arguments.kind();
  const bool has_data = posting.bytes > 0;
  if (kind == Kind::barrier || kind == Kind::duplicate || (has_data && kind == Kind::all_to_all) ||
      (has_data && kind == Kind::to_root && is_root)) {
    posting.need = Need::all_members;
  } else if (has_data && kind == Kind::from_root && !is_root && posting.peer != record::none) {
    posting.need = Need::root;
  }
  return posting;
}

[[gnu::always_inline]] inline record::Posting describe_access(const Arguments& arguments, const Scope& window) {
  const bool is_lock = arguments.kind() == Kind::lock;
  const bool is_exclusive = arguments.has('l') && arguments.integer('l') == abi.exclusive_lock;
  return {.communicator = window.id,
          .peer = arguments.has('p') ? world_rank_of(window, arguments.integer('p')) : record::any,
          .tag = is_lock ? static_cast<int>(is_exclusive) : record::none,
          .need = is_lock ? record::Need::lock : record::Need::target};
}

template <Id id>
[[gnu::always_inline]] inline int track_scope_call(Caller& caller, const Arguments& arguments, const auto& call) {
  constexpr Function function = function_of(id);
  constexpr Kind kind = function.kind;
  constexpr bool is_collective = kind <= Kind::close;
  withdraw(caller);
  const Word handle = handle_of_scope<id>(arguments);
  Scope* scope = find_scope(handle);
  record::Posting posting{.communicator = scope != nullptr ? scope->id : 0, .need = record::Need::unknown};
  if (scope != nullptr && is_collective) {
    posting = describe_collective(caller, arguments, *scope);
    store(scope->latest[posting.number % scope->latest.size()], posting, id);
    scope->collectives.store(posting.number, std::memory_order_relaxed);
  } else if (scope != nullptr && kind >= Kind::lock && kind <= Kind::flush) {
    posting = describe_access(arguments, *scope);
  }
  // MPI may give the handle to another thread before this call has returned.
  if (kind == Kind::close) remove_scope(handle);
  store(caller.own[0], posting, id);
  caller.own_count = 1;

  const int error = block(caller, id, !function.has('q'), call);

  if (scope != nullptr && is_collective && kind != Kind::close && !function.has('q'))
    scope->last_use = caller.since.load(std::memory_order_relaxed);
  if (error != 0) [[unlikely]] {
    if (scope != nullptr && is_collective) take_back_collective(*scope, id, error);
    return error;
  }
  if (scope != nullptr && kind == Kind::lock && (arguments.integer('a') & abi.no_check) == 0)
    add_lock(*scope, {posting.peer, posting.tag == 1});
  if (scope != nullptr && kind == Kind::unlock) remove_lock(*scope, posting.peer);
  if constexpr (kind != Kind::close && function.first_of("CWF") != '\0') add_scope(arguments, scope, posting.number);
  if constexpr (function.has('q')) add_request(arguments.handle_behind('q'), posting, id, scope, false);
  return error;
}

// For the calls that only name or free something, or commit a datatype. They count even within another call.
template <Id id>
[[gnu::always_inline]] inline int follow_handles(const Arguments& arguments, const auto& call) {
  constexpr Kind kind = function_of(id).kind;
  if constexpr (kind == Kind::free) remove_scope(handle_of_scope<id>(arguments));
  if constexpr (kind == Kind::forget) forget_datatype(arguments.handle_behind('D'));
  const int error = call();
  if (error != 0) return error;
  if constexpr (kind == Kind::commit) learn_datatype(arguments.handle_behind('D'));
  if constexpr (kind == Kind::name) {
    if (Scope* scope = find_scope(handle_of_scope<id>(arguments)))
      name_scope(*scope, reinterpret_cast<const char*>(arguments['x']));
  }
  return error;
}

}  // namespace rankstack::pmpi
