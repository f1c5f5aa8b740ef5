// A shorter way for MPI_Test and MPI_Testany, which some programs call between any two steps of their work. Most such
// polls follow another, find nothing, and are of a few requests. If no other thread can take over a handle, it is
// enough to remember those, and to look them up if one does complete.
#pragma once

#include "opal/pmpi/requests.h"

namespace rankstack::pmpi {

inline constexpr int most_in_quick_poll = 16;

[[gnu::always_inline]] inline bool is_quick_poll(const Arguments& arguments) {
  if (__builtin_thread_pointer() != shortcuts.first_thread.load(std::memory_order_relaxed)) return false;
  const Caller& caller = *shortcuts.first_caller;
  const unsigned count = arguments.has('k') ? arguments.integer('k') : 1;
  return caller.frame == 0 && caller.stage.load(std::memory_order_relaxed) == Stage::polling &&
         caller.polls_to_skip != 0 && !shortcuts.is_shared && count <= most_in_quick_poll && arguments['q'] != 0;
}

template <Id id>
[[gnu::noinline]] void end_quick_poll(Word* words, const Word* before, int error) {
  const Arguments arguments{id, false, words};
  const Claim claim = claim_requests(reinterpret_cast<Word>(before), arguments.has('k') ? arguments.integer('k') : 1);
  if (claim.first != 0 || claim.unknown != 0) withdraw(*shortcuts.first_caller);
  end_completion(arguments, claim, error, true);
}

template <Id id>
[[gnu::always_inline]] inline int track_quick_poll(const Arguments& arguments, const auto& call) {
  Caller& caller = *shortcuts.first_caller;
  std::array<Word, most_in_quick_poll> before;
  abi.copy_handles(arguments['q'], arguments.has('k') ? arguments.integer('k') : 1, before.data());
  alignas(8) std::array<std::byte, largest_status> status;
  if (arguments['s'] == abi.no_status) arguments['s'] = reinterpret_cast<Word>(status.data());
  --caller.polls_to_skip;
  caller.frame = reinterpret_cast<uint64_t>(__builtin_dwarf_cfa());
  const int error = make_poll(caller, call);
  if (error != 0 || *arguments.integers('b') != 0) [[unlikely]]
    end_quick_poll<id>(arguments.words, before.data(), error);
  leave(caller);
  return error;
}

}  // namespace rankstack::pmpi
