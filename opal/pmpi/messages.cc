#include "opal/pmpi/messages.h"

namespace rankstack::pmpi {

void count_receipt(const record::Posting& receive, const Scope* scope, Word status) {
  if (receive.need != record::Need::message) return;
  int peer = receive.peer;
  int tag = receive.tag;
  if (has_wildcard(receive)) {
    if (status == abi.no_status) return lose_count();
    const auto* source_and_tag = reinterpret_cast<const int*>(status + abi.source_in_status);
    // The communicator may have been freed long ago.
    if (peer == record::any)
      peer = scope->id == receive.communicator ? world_rank_of(*scope, source_and_tag[0]) : record::none;
    if (peer == record::none) lose_count();
    tag = source_and_tag[1];
  }
  count_received(account_of(peer), record::Tally::of({receive.communicator, tag}));
}

}  // namespace rankstack::pmpi
