#include "opal/analysis/hang/waits.h"

namespace rankstack::analysis {
namespace {

using record::Need;
using Nodes = WaitGraph::Nodes;

// No MPI buffers a message of this size.
constexpr int64_t unbuffered_bytes = 1 << 20;
// Every MPI buffers one of these, so such a send is more likely short of a connection, or of room in it, than of a
// receive.
constexpr int64_t small_bytes_on_node = 1 << 10;
constexpr int64_t small_bytes_between_nodes = 64 << 10;
constexpr int64_t patience_with_small_us = 10'000'000;

}  // namespace

Waits::Waits(const RankTable& ranks, int64_t extra_us)
    : graph(ranks.size()),
      matcher(ranks),
      ranks_(ranks),
      extra_us_(extra_us),
      always_(graph.all_of({})),
      never_(graph.any_of({})) {
  for (Place place = 0; place < ranks.size(); ++place) {
    if (ranks.mpi(place) == nullptr) continue;
    for (const auto& listed : ranks.mpi(place)->communicators) communicator(listed->id).add_member(place, *listed);
  }
  for (Place place = 0; place < ranks.size(); ++place) {
    const record::Mpi* mpi = ranks.mpi(place);
    if (mpi == nullptr || mpi->calls.empty() || ranks.is_frozen(place)) continue;
    bool is_free = mpi->is_active;
    Nodes calls;
    for (const record::Call& call : mpi->calls) {
      is_free |= call.is_polling || call.has_returned || call.waited_us + extra_us < settling_time_us;
      // No rank has anything more to hope from that thread.
      if (!call.is_finalize() && !call.has_returned) calls.push_back(add_call(place, call));
    }
    graph.set_wait(place, calls, is_free);
  }
}

Waits::Node Waits::add_call(Place place, const record::Call& call) {
  std::array<Nodes, 4> nodes;
  if (call.has_more) nodes[Wait::open].push_back(always_);
  for (const record::Operation& operation : call.operations) {
    const Wait wait = add_operation(place, call, operation);
    nodes[wait.kind].push_back(wait.node);
    if (wait.kind != Wait::sure && wait.kind != Wait::likely) continue;
    const record::Posting& posting = operation.posting;
    obstacles.push_back(
        {place, &operation, wait.node,
         wait.node == never_ ? communicator(posting.communicator).find_disagreement(posting.number) : nullptr});
  }

  auto& [done, sure, likely, open] = nodes;
  if (call.needs_only_one) {
    sure.insert(sure.end(), likely.begin(), likely.end());
    if (!open.empty() || !done.empty() || sure.empty()) sure.push_back(graph.delayed_by(open));
    return graph.any_of(sure);
  }
  if (call.operations.size() > 1) std::ranges::copy(matcher.find_short_senders(place, call), std::back_inserter(sure));
  // The call has not returned, so one operation is not complete. It is among the likely ones if it can be no other.
  if (sure.empty() && open.empty() && !likely.empty()) return graph.any_of(likely);
  open.insert(open.end(), likely.begin(), likely.end());
  if (!open.empty()) sure.push_back(graph.delayed_by(open));
  return graph.all_of(sure);
}

Waits::Wait Waits::add_operation(Place place, const record::Call& call, const record::Operation& operation) {
  const record::Posting& posting = operation.posting;
  if (posting.need == Need::nothing) return {Wait::done};
  if (posting.need == Need::unknown || posting.communicator == 0) return {Wait::open, always_};
  if (is_send(posting.need)) return add_send(place, call, posting);
  if (is_collective(posting.need)) return add_collective(call, operation);
  if (!is_reception(posting.need)) return add_access(posting);

  Communicator& among = communicator(posting.communicator);
  const Match match = matcher.match_receive(place, posting, among.members());
  if (match == Match::found && has_had_time(place, call, posting)) return {Wait::done};
  return {match == Match::none ? Wait::sure : Wait::open,
          posting.peer == record::any ? among.any_member() : node_of_rank(posting.peer)};
}

// Whether a message of modest size must have got through, since both its ranks have been in MPI for so long.
bool Waits::has_had_time(Place place, const record::Call& call, const record::Posting& matched) const {
  const Place peer = node_of_rank(matched.peer);
  if (call.operations.size() < 2 || matched.bytes < 0 || matched.bytes >= unbuffered_bytes || ranks_.is_frozen(peer))
    return false;
  const int64_t needed = (is_on_one_node(place, peer) ? settling_time_us : patience_with_small_us) - extra_us_;
  const int64_t peers_lead =
      std::max<int64_t>(ranks_[peer].process->event.time_us - ranks_[place].process->event.time_us, 0);
  const record::Mpi& theirs = *ranks_.mpi(peer);
  return call.waited_us >= needed && !theirs.is_active && !theirs.calls.empty() &&
         std::ranges::all_of(theirs.calls,
                             [&](const record::Call& each) { return each.waited_us - peers_lead >= needed; });
}

Waits::Wait Waits::add_send(Place place, const record::Call& call, const record::Posting& send) const {
  const Match match = matcher.match_send(place, send);
  const Node receiver = node_of_rank(send.peer);
  if (match == Match::done || (match == Match::found && has_had_time(place, call, send))) return {Wait::done};
  if (match == Match::found || match == Match::possible) return {Wait::open, receiver};
  if (send.need == Need::receive || send.bytes >= unbuffered_bytes)
    return {match == Match::none ? Wait::sure : Wait::likely, receiver};

  const bool is_near = is_on_one_node(place, receiver);
  const bool is_small =
      receiver != place && send.bytes >= 0 && send.bytes < (is_near ? small_bytes_on_node : small_bytes_between_nodes);
  return {is_small && call.waited_us + extra_us_ < patience_with_small_us ? Wait::open : Wait::likely, receiver};
}

Waits::Wait Waits::add_collective(const record::Call& call, const record::Operation& operation) {
  const record::Posting& posting = operation.posting;
  Communicator& among = communicator(posting.communicator);
  const bool is_sure = posting.need != Need::some_members;
  if (among.find_disagreement(posting.number) != nullptr) return {is_sure ? Wait::sure : Wait::likely, never_};

  const std::optional<Communicator::Latecomers> late = among.find_latecomers(posting.number);
  // One that is not blocking gets on only while its members are in MPI.
  if (!late) return {Wait::open, operation.function == call.function ? among.frozen_members() : among.any_member()};
  if (posting.need == Need::all_members) return {Wait::sure, late->all};
  if (posting.need == Need::root && among.is_late(posting.peer, posting.number))
    return {Wait::sure, node_of_rank(posting.peer)};
  return {Wait::likely, late->any};
}

Waits::Wait Waits::add_access(const record::Posting& access) {
  Communicator& window = communicator(access.communicator);
  const bool is_lock = access.need == Need::lock;
  const Node target = access.peer == record::any ? window.frozen_members() : node_of_rank(access.peer);
  const std::optional<Node> holder = window.any_holder(access.peer, !is_lock || access.tag == 1);
  if (!holder) return {Wait::open, target};
  // The target may have to be in MPI to grant a lock. Where MPI takes locks late, a holder may be one in name only, and
  // it is the later calls that wait.
  const bool is_served =
      access.peer == record::any || (target < ranks_.size() && !ranks_.is_frozen(target) &&
                                     ranks_.mpi(target) != nullptr && !ranks_.mpi(target)->calls.empty());
  return is_lock && is_served ? Wait{Wait::likely, *holder} : Wait{Wait::open, graph.any_of(Nodes{target, *holder})};
}

}  // namespace rankstack::analysis
