#include "opal/pmpi/collectives.h"

#include <algorithm>
#include <span>

#include "opal/pmpi/messages.h"

namespace rankstack::pmpi {
namespace {

using record::Need;

Word handle_of_scope(const Arguments& arguments) {
  if (const char letter = arguments.first_of("cwf")) return arguments.handle(letter);
  const char letter = arguments.first_of("CWF");
  return letter != '\0' ? arguments.handle_behind(letter) : 0;
}

void describe_collective(const Arguments& arguments, Scope& scope, record::Posting& posting) {
  posting.need = Need::some_members;
  posting.number = scope.collectives.load(std::memory_order_relaxed) + 1;
  // Between two groups, roots and sizes mean something else on each side.
  if (scope.peers != scope.size) return;

  const bool is_root = arguments.has('p') && arguments.integer('p') == scope.own_rank;
  if (arguments.has('p')) posting.peer = world_rank_of(scope, arguments.integer('p'));
  posting.bytes = is_root && arguments.has('N') ? bytes_of(arguments, 'N', 'T') : bytes_of(arguments, 'n', 't');
  // Only data that has to come from a rank makes it sure that MPI waits for that rank.
  const Kind kind = arguments.kind();
  const bool has_data = posting.bytes > 0;
  if (kind == Kind::barrier || kind == Kind::duplicate || (has_data && kind == Kind::all_to_all) ||
      (has_data && kind == Kind::to_root && is_root)) {
    posting.need = Need::all_members;
  } else if (has_data && kind == Kind::from_root && !is_root && posting.peer != record::none) {
    posting.need = Need::root;
  }
}

record::Posting describe(const Arguments& arguments, Scope* scope) {
  if (scope == nullptr) return {.need = Need::unknown};
  record::Posting posting{.communicator = scope->id, .need = Need::unknown};
  const Kind kind = arguments.kind();
  if (kind <= Kind::close) {
    describe_collective(arguments, *scope, posting);
  } else if (kind == Kind::lock || kind == Kind::unlock || kind == Kind::flush) {
    posting.peer = arguments.has('p') ? world_rank_of(*scope, arguments.integer('p')) : record::any;
    posting.need = kind == Kind::lock ? Need::lock : Need::target;
    // The tag says whether it is exclusive.
    if (kind == Kind::lock) posting.tag = arguments.has('l') && arguments.integer('l') == abi.exclusive_lock ? 1 : 0;
  }
  return posting;
}

// Locks past the few that are kept are not known to be held, which only hides a deadlock.
void note_lock(const Arguments& arguments, Scope& scope, const record::Posting& posting) {
  if (arguments.kind() == Kind::lock) {
    const size_t count = scope.lock_count;
    if (count >= scope.locks.size() || (arguments.integer('a') & abi.no_check) != 0) return;
    scope.locks[count] = {posting.peer, posting.tag == 1};
    scope.lock_count = count + 1;
  } else if (arguments.kind() == Kind::unlock) {
    const std::span held = std::span(scope.locks).first(std::min<size_t>(scope.lock_count, scope.locks.size()));
    scope.lock_count = held.size() - std::ranges::remove(held, posting.peer, &HeldLock::target).size();
  }
}

}  // namespace

int track_scope_call(Caller& caller, const Arguments& arguments, safe::FunctionRef<int()> call) {
  withdraw(caller);
  const Word handle = handle_of_scope(arguments);
  Scope* scope = find_scope(handle);
  const Operation operation{describe(arguments, scope), arguments.id};
  const uint32_t number = operation.posting.number;
  const bool is_counted = scope != nullptr && is_collective(operation.posting.need);
  if (is_counted) {
    scope->latest[number % scope->latest.size()] = operation;
    scope->collectives.store(number, std::memory_order_relaxed);
    scope->last_use = caller.since.load(std::memory_order_relaxed);
  }
  // MPI may give the handle to another thread before this call has returned.
  if (arguments.kind() == Kind::close) remove_scope(handle);
  caller.own[0] = operation;
  caller.own_count = 1;
  const int error = block(caller, arguments.id, call);
  if (error != 0) {
    if (is_counted && is_refusal(error)) scope->collectives = number - 1;
    // A file that cannot be opened fails on all members.
    if (is_counted && !is_refusal(error) && arguments.id != Id::File_open) scope->is_in_doubt = true;
    return error;
  }
  if (scope != nullptr) note_lock(arguments, *scope, operation.posting);
  if (arguments.kind() != Kind::close && arguments.first_of("CWF") != '\0') add_scope(arguments, scope, number);
  if (arguments.has('q')) add_request(arguments.handle_behind('q'), operation, scope, false);
  return error;
}

int follow_handles(const Arguments& arguments, safe::FunctionRef<int()> call) {
  if (arguments.kind() == Kind::free) remove_scope(handle_of_scope(arguments));
  if (arguments.kind() == Kind::forget) type_sizes->erase(arguments.handle_behind('D'));
  const int error = call();
  if (error != 0) return error;
  if (arguments.kind() == Kind::commit) learn_datatype(arguments.handle_behind('D'));
  if (Scope* scope = arguments.kind() == Kind::name ? find_scope(handle_of_scope(arguments)) : nullptr) {
    name_scope(*scope, reinterpret_cast<const char*>(arguments['x']));
  }
  return error;
}

}  // namespace rankstack::pmpi
