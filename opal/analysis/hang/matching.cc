#include "opal/analysis/hang/matching.h"

#include <bit>

namespace rankstack::analysis {
namespace {

using record::Envelope;
using record::Posting;
using record::Tally;
using record::Traffic;

bool accepts(const Posting& receive, Envelope envelope) {
  return receive.communicator == envelope.communicator && (receive.tag == record::any || receive.tag == envelope.tag);
}

bool may_be_equal(int one, int other) { return one == other || one == record::any || other == record::any; }

bool is_incomplete(const record::Mpi& mpi) { return mpi.has_more_traffic || mpi.has_lost_count; }

// Null if it is not known.
const Traffic* traffic_with(const record::Mpi* mpi, int peer) {
  static const Traffic nothing_yet;
  if (mpi == nullptr || mpi->has_lost_count) return nullptr;
  const auto found = std::ranges::lower_bound(mpi->traffic, peer, {}, &Traffic::peer);
  if (found != mpi->traffic.end() && found->peer == peer) return &*found;
  return mpi->has_more_traffic ? nullptr : &nothing_yet;
}

// A poll has only copies of what is among the receives.
void for_each_pending(const record::Mpi& mpi, const auto& visit) {
  for (const record::Operation& operation : mpi.receives) visit(operation.posting);
  for (const record::Call& call : mpi.calls) {
    if (call.is_polling || call.has_returned) continue;
    for (const record::Operation& operation : call.operations) visit(operation.posting);
  }
}

using Kinds = std::vector<std::pair<Envelope, uint32_t>>;

// If they are all alike, their sums give their tag away.
std::optional<Envelope> find_common_envelope(Tally messages, const record::Mpi& sender) {
  for (const auto& communicator : sender.communicators) {
    const Envelope envelope{communicator->id, static_cast<int>(messages.tags / messages.count)};
    if (Tally::of(envelope, messages.count) == messages) return envelope;
  }
  return std::nullopt;
}

Kinds one_of_each(std::span<const Envelope> envelopes) {
  Kinds kinds;
  for (const Envelope envelope : envelopes) kinds.emplace_back(envelope, 1);
  return kinds;
}

Tally sum_of(std::span<const Envelope> envelopes) {
  Tally sum;
  for (const Envelope envelope : envelopes) sum = sum + Tally::of(envelope);
  return sum;
}

// Which messages have these sums; the sum of hashes tells a right guess from a wrong one. They are usually some of the
// last that were sent, with older ones that are all alike; or those that are wanted, with one missing or mistaken.
Kinds guess_kinds(Tally left, std::span<const Envelope> last_sent, std::span<const Envelope> wanted,
                  const record::Mpi& sender) {
  for (const std::span<const Envelope> candidates : {last_sent, wanted}) {
    if (left.count <= candidates.size() && sum_of(candidates.first(left.count)) == left)
      return one_of_each(candidates.first(left.count));
  }
  if (!last_sent.empty() && Tally::of(last_sent[0], left.count) == left) return {{last_sent[0], left.count}};
  for (unsigned chosen = 0; chosen < 1U << std::min<size_t>(last_sent.size(), Traffic::remembered); ++chosen) {
    std::vector<Envelope> some;
    for (unsigned bits = chosen; bits != 0; bits &= bits - 1) some.push_back(last_sent[std::countr_zero(bits)]);
    if (some.size() > left.count) continue;
    const Tally rest = left - sum_of(some);
    const std::optional<Envelope> older = rest.count != 0 ? find_common_envelope(rest, sender) : std::nullopt;
    if (!older && rest != Tally()) continue;
    Kinds kinds = one_of_each(some);
    if (older) kinds.emplace_back(*older, rest.count);
    return kinds;
  }

  const Tally surplus = left - sum_of(wanted);
  for (size_t index = 0; index < wanted.size(); ++index) {
    const Tally other = surplus + Tally::of(wanted[index]);
    const std::optional<Envelope> instead = other.count == 1 ? find_common_envelope(other, sender) : std::nullopt;
    if (!instead && other != Tally()) continue;
    Kinds kinds = one_of_each(wanted);
    kinds[index] = {instead.value_or(Envelope()), other.count};
    return kinds;
  }
  return {};
}

}  // namespace

Matcher::Matcher(const RankTable& ranks) : ranks_(ranks), senders_(ranks.size()) {
  for (Place sender = 0; sender < ranks.size(); ++sender) {
    if (ranks.mpi(sender) == nullptr) continue;
    for (const Traffic& traffic : ranks.mpi(sender)->traffic) {
      if (const auto receiver = ranks.find(traffic.peer)) senders_[*receiver].push_back(sender);
    }
  }
}

uint32_t Matcher::Unreceived::most_matching(const Posting& posting) const {
  uint32_t matching = 0;
  for (const auto& [envelope, copies] : kinds) matching += accepts(posting, envelope) ? copies : 0;
  return kinds.empty() ? count : matching;
}

std::optional<Matcher::Unreceived> Matcher::find_unreceived(Place sender, Place receiver) const {
  const Traffic* out = traffic_with(ranks_.mpi(sender), ranks_.rank(receiver));
  const Traffic* in = traffic_with(ranks_.mpi(receiver), ranks_.rank(sender));
  // More have been received than sent if the sender was captured first, and has gone on.
  if (out == nullptr || in == nullptr || record::is_before(out->sent.count, in->received.count)) return std::nullopt;
  const Tally left = out->sent - in->received;
  Unreceived found{left.count};
  if (left.count == 0) return left == Tally() ? std::optional(found) : std::nullopt;

  for (uint32_t age = 0; age < std::min(out->sent.count, Traffic::remembered); ++age) {
    found.recent[age] = out->latest_sent[(out->sent.count - age) % Traffic::remembered];
  }
  for_each_pending(*ranks_.mpi(sender), [&](const Posting& send) {
    if (is_send(send.need) && send.peer == ranks_.rank(receiver))
      found.recent[out->sent.count - send.number] = {send.communicator, send.tag};
  });

  std::vector<Envelope> last_sent;
  last_sent.reserve(found.recent.size());
  for (const auto& [age, envelope] : found.recent) last_sent.push_back(envelope);
  std::vector<Envelope> wanted;
  for_each_pending(*ranks_.mpi(receiver), [&](const Posting& receive) {
    if (receive.need == record::Need::message && receive.peer == ranks_.rank(sender))
      wanted.push_back({receive.communicator, receive.tag});
  });
  found.kinds = guess_kinds(left, last_sent, wanted, *ranks_.mpi(sender));
  return found;
}

// Only the members that have had traffic with the receiver are looked at.
std::optional<uint64_t> Matcher::count_from_all(Place receiver, const Posting& receive,
                                                std::span<const Place> members) {
  const auto [known, is_new] = incomplete_.try_emplace(receive.communicator);
  if (is_new)
    known->second = std::ranges::count_if(members, [&](Place each) { return is_incomplete(*ranks_.mpi(each)); });
  size_t unaccounted = known->second;
  uint64_t count = 0;
  for (const Place sender : senders_[receiver]) {
    if (!std::ranges::binary_search(members, sender)) continue;
    const std::optional<Unreceived> unreceived = find_unreceived(sender, receiver);
    if (!unreceived) return std::nullopt;
    count += unreceived->most_matching(receive);
    if (is_incomplete(*ranks_.mpi(sender))) --unaccounted;
  }
  return unaccounted == 0 && !ranks_.mpi(receiver)->has_lost_count ? std::optional(count) : std::nullopt;
}

Match Matcher::match_receive(Place receiver, const Posting& receive, std::span<const Place> members) {
  std::optional<uint64_t> count;
  bool is_exact = false;
  if (receive.peer == record::any) {
    count = count_from_all(receiver, receive, members);
  } else if (const auto sender = ranks_.find(receive.peer); sender && std::ranges::binary_search(members, *sender)) {
    const std::optional<Unreceived> unreceived = find_unreceived(*sender, receiver);
    if (unreceived) count = unreceived->most_matching(receive);
    is_exact = unreceived && !unreceived->kinds.empty() && !ranks_.mpi(receiver)->has_more_receives;
  }
  if (!count) return Match::possible;
  if (*count == 0) return Match::none;
  // Those that were posted earlier are served first.
  uint64_t twins = 0;
  uint64_t rivals = 0;
  for_each_pending(*ranks_.mpi(receiver), [&](const Posting& other) {
    if (other.need != record::Need::message || other.communicator != receive.communicator ||
        !record::is_before(other.number, receive.number))
      return;
    twins += other.peer == receive.peer && other.tag == receive.tag;
    rivals += may_be_equal(other.peer, receive.peer) && may_be_equal(other.tag, receive.tag);
  });
  if (*count <= twins) return Match::none;
  return is_exact && *count > rivals ? Match::found : Match::possible;
}

std::vector<Matcher::Place> Matcher::find_short_senders(Place receiver, const record::Call& call) const {
  std::map<int, uint32_t> wanted;
  for (const record::Operation& operation : call.operations)
    wanted[operation.posting.peer] += operation.posting.need == record::Need::message;
  std::vector<Place> senders;
  for (const auto& [peer, count] : wanted) {
    const std::optional<Place> sender = count > 1 ? ranks_.find(peer) : std::nullopt;
    const std::optional<Unreceived> unreceived = sender ? find_unreceived(*sender, receiver) : std::nullopt;
    if (sender && unreceived && unreceived->count < count) senders.push_back(*sender);
  }
  return senders;
}

Match Matcher::match_send(Place sender, const Posting& send) const {
  const std::optional<Place> receiver = ranks_.find(send.peer);
  const std::optional<Unreceived> unreceived = receiver ? find_unreceived(sender, *receiver) : std::nullopt;
  if (!receiver || !unreceived) return Match::possible;
  const record::Mpi& theirs = *ranks_.mpi(*receiver);
  if (theirs.has_more_receives || find_communicator(theirs, send.communicator) == nullptr) return Match::possible;

  const Envelope envelope{send.communicator, send.tag};
  int64_t takers = 0;
  int64_t sure_takers = 0;
  for_each_pending(theirs, [&](const Posting& receive) {
    if (receive.need != record::Need::message || !accepts(receive, envelope)) return;
    takers += may_be_equal(receive.peer, ranks_.rank(sender));
    sure_takers += receive.peer == ranks_.rank(sender) && receive.tag == send.tag;
  });
  // Messages with one envelope are received in order, so it is unreceived if more of them are than came after it.
  const uint32_t age = traffic_with(ranks_.mpi(sender), send.peer)->sent.count - send.number;
  int64_t most_later = age;
  int64_t fewest_later = 0;
  for (const auto& [other_age, other] : unreceived->recent) {
    if (other_age < age && other != envelope) --most_later;
    if (other_age < age && other == envelope) ++fewest_later;
  }
  const int64_t count = unreceived->most_matching(send);
  if (count <= fewest_later) return Match::done;
  if (!unreceived->kinds.empty() && count - most_later > takers) return Match::none;
  if (count <= sure_takers) return Match::found;
  return takers == 0 ? Match::unlikely : Match::possible;
}

std::optional<Matcher::Stray> Matcher::find_near_miss(Place receiver, const Posting& receive) const {
  std::optional<Stray> best;
  for (const Place sender : senders_[receiver]) {
    if (receive.peer != record::any && receive.peer != ranks_.rank(sender)) continue;
    for (const auto& kind : find_unreceived(sender, receiver).value_or(Unreceived()).kinds) {
      const Envelope envelope = kind.first;
      bool is_expected = kind.second == 0;
      for_each_pending(*ranks_.mpi(receiver), [&](const Posting& other) {
        is_expected |= is_reception(other.need) && accepts(other, envelope) &&
                       (other.peer == record::any || other.peer == ranks_.rank(sender));
      });
      if (!is_expected && envelope.communicator == receive.communicator) return Stray{ranks_.rank(sender), envelope};
      if (!is_expected && envelope.tag == receive.tag) best = {ranks_.rank(sender), envelope};
    }
  }
  return best;
}

}  // namespace rankstack::analysis
