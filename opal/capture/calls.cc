#include "opal/capture/calls.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "mca/record/module_kind.h"
#include "mca/record/read_json.h"
#include "util/safe/strings.h"

namespace rankstack::capture {
namespace {

using pmpi::Books;
using pmpi::Kind;
using record::Need;

constexpr size_t most_operations = 1024;
constexpr size_t most_communicators = 256;

// The memory of a process that has crashed may hold anything.
const pmpi::Function& row_of(pmpi::Id id) {
  static constexpr pmpi::Function unknown{{"??"}, {}, Kind::other};
  return static_cast<size_t>(id) < pmpi::functions.size() ? pmpi::function_of(id) : unknown;
}

record::Operation convert(const pmpi::Operation& operation) {
  record::Operation converted{row_of(operation.function).name.data(), operation.posting};
  if (static_cast<size_t>(operation.posting.need) >= record::need_names.size()) converted.posting.need = Need::unknown;
  return converted;
}

struct Whereabouts {
  bool may_be_in_call = true;
  bool runs_callback = false;
};

// The books are wrong about a call that an exception has left.
Whereabouts examine(const Target& target, const RawStack& stack) {
  Whereabouts found;
  for (const mca::RawFrame& frame : stack.frames) {
    const process::Module* module = target.space.module_at(frame.lookup_address());
    if (module != nullptr && safe::base_name(module->path).starts_with("librankstack")) return found;
    found.runs_callback |= module == nullptr || record::kind_of(module->path) == record::ModuleKind::application;
  }
  found.may_be_in_call = stack.frames.empty() || !stack.stopped.empty();
  return found;
}

class BookReader {
 public:
  BookReader(const Target& target, const pmpi::Glance& glance) : target_(target), glance_(glance) {}

  std::optional<record::Mpi> read() {
    const auto counts = copy<Books::Counts>(offsetof(Books, counts), 1, 1);
    if (counts.empty() || !counts[0].is_open) return std::nullopt;
    mpi_.has_lost_count = counts[0].has_lost_count;
    mpi_.has_more_traffic = counts[0].has_more_peers;
    mpi_.is_active = glance_.has_free_thread;
    copy_requests();
    add_traffic(counts[0].accounts);
    const auto callers = copy<pmpi::Caller>(offsetof(Books, callers), counts[0].callers, glance_.has_moved.size());
    for (size_t index = 0; index < callers.size(); ++index) {
      mpi_.is_active |= glance_.has_moved[index];
      if (glance_.has_moved[index]) {
        add_glimpse(callers[index].thread, index);
      } else {
        add_call(callers[index]);
      }
    }
    add_receives();
    add_communicators(counts[0].scopes);
    return is_whole_ ? std::optional(std::move(mpi_)) : std::nullopt;
  }

 private:
  template <class T>
  std::vector<T> copy(size_t offset, size_t count, size_t most) {
    std::vector<T> items(std::min(count, most));
    const uint64_t address = target_.request.identity.books + offset;
    const size_t size = items.size() * sizeof(T);
    const process::AddressSpace& space = target_.space;
    if (size == 0 ||
        (target_.glance ? space.read(address, items.data(), size) : space.read_now(address, items.data(), size)))
      return items;
    is_whole_ = false;
    return {};
  }

  void copy_requests() {
    using Table = decltype(Books::requests);
    constexpr size_t table = offsetof(Books, requests);
    const auto deepest = copy<uint32_t>(table + offsetof(Table, deepest), 1, 1);
    const uint32_t slots = deepest.empty() ? 0 : Table::slots_down_to(deepest[0]);
    keys_ = copy<pmpi::Word>(table + offsetof(Table, keys), slots, slots);
    requests_ = copy<pmpi::Request>(table + offsetof(Table, values), keys_.size(), slots);
  }

  void add_call(const pmpi::Caller& caller) {
    const int64_t waited = pmpi::time_waited(caller, glance_.time);
    const auto thread =
        std::ranges::find(target_.threads, caller.thread.load(), [](const Thread& each) { return each.state.id; });
    if (waited == 0 || thread == target_.threads.end()) {
      mpi_.is_active |= caller.stage != pmpi::Stage::outside && caller.thread != 0;
      return;
    }
    const Whereabouts whereabouts = examine(target_, thread->stack);
    record::Call call{.thread = caller.thread, .waited_us = waited / 1000};
    call.is_polling = caller.stage == pmpi::Stage::polling;
    // One that could not be sampled may have had no processor for all that time.
    mpi_.is_active |= call.is_polling || !whereabouts.may_be_in_call || !thread->is_captured();
    if (!call.is_polling && !whereabouts.may_be_in_call) return;

    if (caller.stage == pmpi::Stage::outside) {
      call.function = "MPI_Finalize";
      mpi_.is_active |= whereabouts.runs_callback;
    } else {
      add_operations(caller, call);
    }
    mpi_.calls.push_back(std::move(call));
  }

  // It is only to be shown: the counts are of a later moment.
  void add_glimpse(int thread, size_t index) {
    const auto glimpses = copy<pmpi::Glimpse>(offsetof(Books, glimpses) + index * sizeof(pmpi::Glimpse), 1, 1);
    if (glimpses.empty() || glimpses[0].time < glance_.start || glimpses[0].waited == 0) return;
    const pmpi::Glimpse& glimpse = glimpses[0];
    record::Call& call = mpi_.calls.emplace_back(record::Call{.thread = thread,
                                                              .function = row_of(glimpse.function).name.data(),
                                                              .has_returned = true,
                                                              .has_more = glimpse.has_more});
    for (const pmpi::Operation& operation : std::span(glimpse.operations).first(std::min<size_t>(glimpse.count, 2))) {
      call.operations.push_back(convert(operation));
    }
  }

  void add_operations(const pmpi::Caller& caller, record::Call& call) {
    const pmpi::Function& function = row_of(caller.function);
    call.function = function.name.data();
    call.needs_only_one = function.kind == Kind::complete_any;
    const bool only_begins = function.has('q') && function.kind != Kind::complete_all && !call.needs_only_one;
    for (const pmpi::Operation& own : std::span(caller.own).first(std::min<size_t>(caller.own_count, 2))) {
      call.operations.push_back(convert(own));
      record::Posting& posting = call.operations.back().posting;
      // The receive of MPI_Isendrecv is known from its send only by its need.
      if (only_begins && posting.need == Need::message) call.operations.back().function = "MPI_Irecv";
      if (only_begins) posting.need = Need::nothing;
      if (is_send(posting.need) && !call.is_polling) count_send(posting);
    }
    if (call.is_polling) return;
    uint32_t next = caller.first_request;
    for (; next - 1 < requests_.size() && call.operations.size() < most_operations; next = requests_[next - 1].next) {
      call.operations.push_back(convert(requests_[next - 1].operation));
      keys_[next - 1] = 0;
    }
    call.has_more = next != 0 || caller.unknown_requests != 0;
  }

  // The rank counts a send only when its call has returned.
  void count_send(record::Posting& send) {
    auto traffic = std::ranges::lower_bound(mpi_.traffic, send.peer, {}, &record::Traffic::peer);
    if (traffic == mpi_.traffic.end() || traffic->peer != send.peer) {
      if (mpi_.has_more_traffic) return;
      traffic = mpi_.traffic.insert(traffic, {.peer = send.peer});
    }
    const record::Envelope envelope{send.communicator, send.tag};
    traffic->sent = traffic->sent + record::Tally::of(envelope);
    send.number = traffic->sent.count;
    traffic->latest_sent[send.number % record::Traffic::remembered] = envelope;
  }

  void add_receives() {
    for (size_t slot = 0; slot < requests_.size(); ++slot) {
      const pmpi::Request& request = requests_[slot];
      if (keys_[slot] == 0 || !request.is_active || request.operation.posting.need != Need::message) continue;
      mpi_.has_more_receives = mpi_.receives.size() == most_operations;
      if (mpi_.has_more_receives) return;
      mpi_.receives.push_back(convert(request.operation));
    }
  }

  void add_communicators(uint32_t count) {
    const auto scopes = copy<pmpi::Scope>(offsetof(Books, scopes), count, std::tuple_size_v<decltype(Books::scopes)>);
    std::set<uint64_t> in_use{record::world_id};
    for (const record::Call& call : mpi_.calls) {
      for (const record::Operation& operation : call.operations) in_use.insert(operation.posting.communicator);
    }
    std::vector<const pmpi::Scope*> chosen;
    for (const pmpi::Scope& scope : scopes) {
      // No other rank can wait in one that has a single member.
      if (scope.id != 0 && (scope.size > 1 || in_use.contains(scope.id))) chosen.push_back(&scope);
    }
    std::ranges::stable_sort(chosen, std::greater(), [&](const pmpi::Scope* scope) {
      return std::pair(in_use.contains(scope->id), scope->last_use);
    });
    chosen.resize(std::min(chosen.size(), most_communicators));
    for (const pmpi::Scope* scope : chosen)
      mpi_.communicators.push_back(std::make_shared<const record::Communicator>(communicator_of(*scope)));
  }

  static record::Communicator communicator_of(const pmpi::Scope& scope) {
    record::Communicator communicator{.id = scope.id,
                                      .name = {scope.name.data(), strnlen(scope.name.data(), scope.name.size())},
                                      .made_by = scope.is_predefined ? "" : row_of(scope.made_by).name.data(),
                                      .size = std::clamp(scope.size, 0, record::most_ranks),
                                      .collectives = scope.collectives,
                                      .is_in_doubt = scope.is_in_doubt};
    for (const pmpi::Operation& operation : scope.latest) {
      const bool was_begun = !record::is_before(communicator.collectives, operation.posting.number);
      if (is_collective(operation.posting.need) && was_begun) communicator.latest.push_back(convert(operation));
    }
    for (const pmpi::HeldLock& lock :
         std::span(scope.locks).first(std::min<size_t>(scope.lock_count, scope.locks.size()))) {
      communicator.locks.push_back({lock.target, lock.is_exclusive});
    }
    return communicator;
  }

  void add_traffic(uint32_t count) {
    mpi_.traffic =
        copy<record::Traffic>(offsetof(Books, accounts), count, std::tuple_size_v<decltype(Books::accounts)>);
    std::erase_if(mpi_.traffic,
                  [](const record::Traffic& each) { return each.sent.count == 0 && each.received.count == 0; });
    std::ranges::sort(mpi_.traffic, {}, &record::Traffic::peer);
  }

  const Target& target_;
  const pmpi::Glance& glance_;
  std::vector<pmpi::Word> keys_;
  std::vector<pmpi::Request> requests_;
  record::Mpi mpi_;
  bool is_whole_ = true;
};

// Those that it waits for, and then the busiest.
void keep_traffic(record::Mpi& mpi, size_t most) {
  if (mpi.traffic.size() <= most) return;
  std::set<int> awaited;
  for (const record::Call& call : mpi.calls) {
    for (const record::Operation& operation : call.operations) awaited.insert(operation.posting.peer);
  }
  std::ranges::sort(mpi.traffic, std::greater(), [&](const record::Traffic& each) {
    return std::pair(awaited.contains(each.peer), uint64_t{each.sent.count} + each.received.count);
  });
  mpi.traffic.resize(most);
  mpi.has_more_traffic = true;
  std::ranges::sort(mpi.traffic, {}, &record::Traffic::peer);
}

}  // namespace

std::optional<record::Mpi> read_calls(const Target& target) {
  if (target.request.identity.books == 0 || target.request.is_child) return std::nullopt;
  if (target.glance) return BookReader(target, *target.glance).read();
  if (!target.is_held() && target.request.event.fate != record::Fate::stopped) return std::nullopt;
  return BookReader(target, {.time = pmpi::time_on_call_clock()}).read();
}

void limit_traffic(std::span<record::Process> processes) {
  std::vector<record::Mpi*> all;
  for (record::Process& process : processes) {
    if (process.mpi) all.push_back(&*process.mpi);
  }
  std::ranges::sort(all, {}, [](const record::Mpi* mpi) { return mpi->traffic.size(); });
  size_t room = std::max<size_t>(64 * all.size(), std::tuple_size_v<decltype(Books::accounts)>);
  for (size_t index = 0; index < all.size(); ++index) {
    keep_traffic(*all[index], room / (all.size() - index));
    room -= all[index]->traffic.size();
  }
}

}  // namespace rankstack::capture
