// Communicators, windows and files. Each gets an id on which its members agree without a message, and a way from its
// ranks to those of MPI_COMM_WORLD.
#pragma once

#include "opal/pmpi/arguments.h"
#include "opal/pmpi/safe/books.h"

namespace rankstack::pmpi {

// Returns false if there is no memory.
bool start_scopes();

Scope* find_other_scope(Word handle);

// Null for a bad handle, and for one that may reach beyond this job.
[[gnu::always_inline]] inline Scope* find_scope(Word handle) {
  if (handle == abi.world) [[likely]]
    return &books->scopes[world_scope];
  return find_other_scope(handle);
}

int translate(Members& members, int rank);

// record::none for what is not one of its ranks.
[[gnu::always_inline]] inline int world_rank_of(const Scope& scope, int rank) {
  if (static_cast<unsigned>(rank) >= static_cast<unsigned>(scope.peers)) [[unlikely]]
    return record::none;
  if (scope.members == nullptr) [[likely]]
    return rank;
  return translate(*scope.members, rank);
}

// After a call that has made one. `number` is that of the call among the collectives of `parent`.
void add_scope(const Arguments& arguments, const Scope* parent, uint32_t number);

void name_scope(Scope& scope, const char* name);

void remove_scope(Word handle);

// For the last one that was counted, which has failed.
void take_back_collective(Scope& scope, Id function, int error);

// Locks past the few that are kept are not known to be held, which can only hide a deadlock.
void add_lock(Scope& window, HeldLock lock);
void remove_lock(Scope& window, int target);

}  // namespace rankstack::pmpi
