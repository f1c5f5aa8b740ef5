// Counts the messages to and from each peer. With the peer's counts, that shows whether one is on its way, whenever
// each was read.
#pragma once

#include "opal/pmpi/callers.h"

namespace rankstack::pmpi {

// By world rank: the place of its account, plus 1.
inline std::atomic<uint32_t>* account_places;

// Returns false if there is no memory.
bool start_accounts(int world_size);

// Null if there is no room.
record::Traffic* open_account(int peer);

[[gnu::always_inline]] inline record::Traffic* account_of(int peer) {
  const uint32_t place = account_places[peer].load(std::memory_order_acquire);
  return place != 0 ? &books->accounts[place - 1] : open_account(peer);
}

// Returns the new count.
[[gnu::always_inline]] inline uint32_t add_to(record::Tally& tally, record::Tally amount) {
  add_to(tally.tags, amount.tags);
  add_to(tally.hashes, amount.hashes);
  return add_to(tally.count, amount.count);
}

// It gives the send its number.
[[gnu::always_inline]] inline void count_sent(record::Posting& send) {
  record::Traffic* account = send.peer >= 0 ? account_of(send.peer) : nullptr;
  if (account == nullptr) return;
  const record::Envelope envelope{send.communicator, send.tag};
  send.number = add_to(account->sent, record::Tally::of(envelope));
  account->latest_sent[send.number % record::Traffic::remembered] = envelope;
}

// For a send that has failed, or was cancelled.
void uncount_sent(const record::Posting& send);

[[gnu::always_inline]] inline void count_received(int peer, record::Envelope envelope) {
  if (record::Traffic* account = peer >= 0 ? account_of(peer) : nullptr)
    add_to(account->received, record::Tally::of(envelope));
}

}  // namespace rankstack::pmpi
