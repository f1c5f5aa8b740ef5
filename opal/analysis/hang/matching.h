// Tells whether a send or a receive has found its partner, from the counts of messages that both ranks keep. Counts
// only grow, so the two need not have been read at the same moment.
#pragma once

#include <map>
#include <unordered_map>

#include "opal/analysis/hang/rank_table.h"

namespace rankstack::analysis {

enum class Match : uint8_t {
  done,
  found,     // it has its partner, and may be in transfer
  possible,  // too little is known
  unlikely,  // of a send: no receive is waiting for it, but it may have had one
  none,      // it cannot be matched unless a peer makes another call
};

class Matcher {
 public:
  using Place = RankTable::Place;

  explicit Matcher(const RankTable& ranks);

  // `members` are those of the communicator; they matter only for a wildcard.
  Match match_receive(Place receiver, const record::Posting& receive, std::span<const Place> members);
  Match match_send(Place sender, const record::Posting& send) const;

  // The ranks from which a call wants more messages than are on their way, whichever those are.
  std::vector<Place> find_short_senders(Place receiver, const record::Call& call) const;

  struct Stray {
    int sender;
    record::Envelope envelope;
  };
  // A message from the right rank that a receive does not take, with the same communicator or the same tag.
  std::optional<Stray> find_near_miss(Place receiver, const record::Posting& receive) const;

 private:
  // The messages from one rank to another that have been begun and not received.
  struct Unreceived {
    uint32_t count = 0;
    std::vector<std::pair<record::Envelope, uint32_t>> kinds;  // each with its count; empty if they cannot be told
    std::map<uint32_t, record::Envelope> recent;               // sends that are known, by how many came after them

    uint32_t most_matching(const record::Posting& posting) const;
  };

  std::optional<Unreceived> find_unreceived(Place sender, Place receiver) const;
  std::optional<uint64_t> count_from_all(Place receiver, const record::Posting& receive,
                                         std::span<const Place> members);

  const RankTable& ranks_;
  std::vector<std::vector<Place>> senders_;          // by receiver
  std::unordered_map<uint64_t, size_t> incomplete_;  // by communicator: the members that do not list all their traffic
};

}  // namespace rankstack::analysis
