#include "opal/pmpi/requests.h"

#include "util/safe/scoped_pages.h"

namespace rankstack::pmpi {
namespace {

constexpr int most_statuses = 1 << 16;
using ManyStatuses = std::array<std::byte, most_statuses * largest_status>;

ManyStatuses* many_statuses;
std::atomic<bool> are_many_taken;

Request* find_request(Word handle) {
  const uint32_t slot = books->requests.find(handle);
  return slot != books->requests.absent ? &books->requests.values[slot] : nullptr;
}

bool is_message(const Operation& operation) { return function_of(operation.function).kind <= Kind::probe; }
bool is_sent(const Operation& operation) { return function_of(operation.function).kind <= Kind::buffered_send; }

int track_start(Caller& caller, const Arguments& arguments, safe::FunctionRef<int()> call) {
  withdraw(caller);
  const int count = arguments.has('k') ? arguments.integer('k') : 1;
  for (int place = 0; place < count && arguments['q'] != 0; ++place) {
    Request* request = find_request(abi.handle_at(arguments['q'], place));
    if (request == nullptr || request->is_active) continue;
    record::Posting& posting = request->operation.posting;
    if (is_sent(request->operation)) {
      posting.number = count_sent(posting.peer, {posting.communicator, posting.tag});
    } else {
      posting.number = add_to(receive_count, 1);
    }
    request->is_active = true;
  }
  // Open MPI replaces a request whose last message is still leaving its buffer, so they are put back by their new
  // handles.
  const Claim claim = arguments['q'] != 0 ? claim_requests(arguments['q'], count) : Claim();
  caller.own_count = 0;
  const int error = block(caller, arguments.id, false, call);
  if (error != 0 && claim.first != 0) lose_count();

  auto& requests = books->requests;
  for (uint32_t next = claim.first; next != 0;) {
    Request request = requests.values[next - 1];
    const Word handle = abi.handle_at(arguments['q'], request.place);
    const bool is_replaced = std::exchange(request.handle, handle) != handle;
    requests.settle(std::exchange(next, request.next) - 1, is_replaced ? 0 : handle);
    if (is_replaced && !requests.insert(handle, request)) lose_count();
  }
  return error;
}

int track_inspection(Caller& caller, const Arguments& arguments, safe::FunctionRef<int()> call) {
  const Word handle = arguments.handle('r');
  if (handle == abi.no_request) return call();
  const auto describe = [&] {
    const Request* request = find_request(handle);
    caller.own_count = request != nullptr ? 1 : 0;
    if (request != nullptr) caller.own[0] = request->operation;
  };
  const int error = poll(caller, arguments.id, describe, call);
  if (error != 0 || *arguments.integers('b') != 0) withdraw(caller);
  return error;
}

}  // namespace

bool SpareStatuses::start() { return (many_statuses = safe::map_for_good<ManyStatuses>()) != nullptr; }

Word SpareStatuses::take(int count) {
  if (count * largest_status <= few_.size()) return reinterpret_cast<Word>(few_.data());
  has_many_ = count <= most_statuses && !are_many_taken.exchange(true);
  return has_many_ ? reinterpret_cast<Word>(many_statuses) : abi.no_status;
}

void SpareStatuses::give_back_many() { are_many_taken = false; }

void count_by_status(const Request& request, Word status) {
  if (!is_message(request.operation)) return;
  if (status == abi.no_status) return lose_count();
  int is_cancelled = 0;
  if (request.is_cancelled) services.test_cancelled(status, &is_cancelled);
  if (is_cancelled == 0) {
    count_receipt(request.operation.posting, request.scope, status);
  } else if (is_sent(request.operation)) {
    uncount_sent(request.operation.posting);
  }
}

void abandon_requests(Word array, uint32_t first) {
  auto& requests = books->requests;
  for (uint32_t next = first; next != 0;) {
    const Request& request = requests.values[next - 1];
    const bool is_gone = abi.handle_at(array, request.place) != request.handle;
    if (is_gone || request.is_persistent) lose_count();
    requests.settle(std::exchange(next, request.next) - 1, is_gone ? 0 : request.handle);
  }
}

void copy_first_requests(Caller& caller, uint32_t first) {
  uint8_t count = 0;
  for (uint32_t next = first; next != 0 && count < caller.own.size(); next = books->requests.values[next - 1].next) {
    caller.own[count++] = books->requests.values[next - 1].operation;
  }
  caller.own_count = count;
}

int track_request_call(Caller& caller, const Arguments& arguments, safe::FunctionRef<int()> call) {
  if (arguments.kind() == Kind::start) return track_start(caller, arguments, call);
  if (arguments.kind() == Kind::inspect) return track_inspection(caller, arguments, call);

  const Word handle = arguments.handle_behind('q');
  Request* request = find_request(handle);
  if (request != nullptr && arguments.kind() == Kind::cancel) {
    request->is_cancelled = request->is_active;
    request->wants_status = true;
  } else if (request != nullptr) {
    // It stays posted, and nobody will see it end.
    if (request->is_active && !request->is_cancelled && is_reception(request->operation.posting.need)) lose_count();
    books->requests.erase(handle);
  }
  // Another thread may be waiting for it, and then has it out of the table.
  if (request == nullptr && arguments.kind() == Kind::cancel && shortcuts.is_shared) lose_count();
  return call();
}

}  // namespace rankstack::pmpi
