#include "opal/pmpi/accounts.h"

#include <cstdlib>

namespace rankstack::pmpi {

bool start_accounts(int world_size) {
  account_places = static_cast<std::atomic<uint32_t>*>(calloc(world_size, sizeof *account_places));
  return account_places != nullptr;
}

record::Traffic* open_account(int peer) {
  constexpr uint32_t capacity = std::tuple_size_v<decltype(Books::accounts)>;
  const uint32_t place = take_place(books->counts.accounts, capacity);
  if (place == capacity) {
    books->counts.has_more_peers = true;
    return nullptr;
  }
  // If another thread has been quicker, this one stays empty.
  books->accounts[place].peer = peer;
  uint32_t known = 0;
  return &books->accounts[account_places[peer].compare_exchange_strong(known, place + 1) ? place : known - 1];
}

uint32_t add_together(record::Tally& tally, uint32_t count, uint32_t tags, uint32_t hashes) {
  add_to(tally.tags, tags);
  add_to(tally.hashes, hashes);
  return add_to(tally.count, count);
}

void uncount_sent(const record::Posting& send) {
  if (record::Traffic* account = account_of(send.peer)) {
    add_to(account->sent, record::Tally() - record::Tally::of({send.communicator, send.tag}));
  }
}

}  // namespace rankstack::pmpi
