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

uint32_t add_together(record::Tally& tally, uint32_t count, uint32_t tags, uint32_t hashes);

// Null too for what is not a rank.
[[gnu::always_inline]] inline record::Traffic* account_of(int peer) {
  if (peer < 0) [[unlikely]]
    return nullptr;
  const uint32_t place = account_places[peer].load(std::memory_order_acquire);
  if (place == 0) [[unlikely]]
    return open_account(peer);
  return &books->accounts[place - 1];
}

// Returns the new count.
[[gnu::always_inline]] inline uint32_t add_to(record::Tally& tally, record::Tally amount) {
  if (shortcuts.is_shared) [[unlikely]]
    return add_together(tally, amount.count, amount.tags, amount.hashes);
  tally.tags += amount.tags;
  tally.hashes += amount.hashes;
  return tally.count += amount.count;
}

// Returns the number of the send.
[[gnu::always_inline]] inline uint32_t count_sent(int peer, record::Envelope envelope) {
  record::Traffic* account = account_of(peer);
  if (account == nullptr) [[unlikely]]
    return 0;
  const uint32_t number = add_to(account->sent, record::Tally::of(envelope));
  record::Envelope& latest = account->latest_sent[number % record::Traffic::remembered];
  latest.communicator = envelope.communicator;
  latest.tag = envelope.tag;
  return number;
}

// For a send that was cancelled.
void uncount_sent(const record::Posting& send);

[[gnu::always_inline]] inline void count_received(record::Traffic* account, record::Tally message) {
  if (account != nullptr) [[likely]]
    add_to(account->received, message);
}

}  // namespace rankstack::pmpi
