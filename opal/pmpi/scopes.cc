#include "opal/pmpi/scopes.h"

#include <algorithm>
#include <cstdlib>
#include <span>

#include "opal/pmpi/callers.h"
#include "util/safe/scoped_pages.h"
#include "util/safe/text.h"

namespace rankstack::pmpi {

// The ranks that a message can go to. Duplicates share them.
struct Members {
  std::atomic<int> users;
  Word group;
  std::atomic<int>* world_ranks;  // plus 1; 0 until it is needed
};

namespace {

using record::mix;

// Open MPI searches all of the world for each rank that it translates, so a large job does that only for its peers.
constexpr int64_t most_eager_steps = 1 << 16;
constexpr int64_t most_steps = 1 << 28;

HandleTable<uint32_t, 3>* scope_of_handle;
Word world_group;

// How often a communicator has been made from each set of ranks.
struct Meeting {
  std::atomic<uint64_t> key;
  std::atomic<uint32_t> count;
};
std::array<Meeting, 512> meetings;

int world_size() { return books->scopes[world_scope].size; }

int size_of(Word group) {
  int size = 0;
  services.group_size(group, &size);
  return size;
}

int look_up(Word group, int rank) {
  int world_rank = -1;
  services.group_translate_ranks(group, 1, &rank, world_group, &world_rank);
  return world_rank >= 0 ? world_rank : record::none;
}

// 0 if a member is of another job.
uint64_t hash_members(Word group, int count) {
  uint64_t hash = 1;
  for (int rank = 0; rank < count && hash != 0; ++rank) {
    const int world_rank = look_up(group, rank);
    hash = world_rank != record::none ? mix(hash, world_rank) | 1 : 0;
  }
  return hash;
}

void release(Members* members) {
  if (members == nullptr || --members->users != 0) return;
  services.group_free(&members->group);
  free(members->world_ranks);
  free(members);
}

// It takes the group.
Members* make_members(Word group, int size) {
  auto* members = static_cast<Members*>(calloc(1, sizeof(Members)));
  auto* world_ranks = static_cast<std::atomic<int>*>(calloc(size, sizeof(std::atomic<int>)));
  if (members == nullptr || world_ranks == nullptr) {
    free(members);
    free(world_ranks);
    services.group_free(&group);
    return nullptr;
  }
  members->users = 1;
  members->group = group;
  members->world_ranks = world_ranks;
  for (int rank = 0; rank < size && int64_t{size} * world_size() <= most_eager_steps; ++rank) translate(*members, rank);
  return members;
}

struct Shape {
  Members* members = nullptr;
  int peers = 0;
  int size = 0;
  int own_rank = 0;
  uint64_t hash = 0;  // the same on all members; 0 if it cannot be tracked
};

// The communicators that one call makes have no rank in common, so their first ranks tell them apart.
Shape measure(Word communicator, bool hashes_all) {
  Shape shape;
  int is_between_groups = 0;
  services.comm_test_inter(communicator, &is_between_groups);
  services.comm_rank(communicator, &shape.own_rank);
  services.comm_size(communicator, &shape.size);
  const auto hash_of = [&](Word group, int size) -> uint64_t {
    if (hashes_all && int64_t{size} * world_size() > most_steps) return 0;
    return hash_members(group, hashes_all ? size : 1);
  };
  Word group = 0;
  services.comm_group(communicator, &group);
  shape.peers = shape.size;
  shape.hash = hash_of(group, shape.size);
  if (is_between_groups != 0) {
    services.group_free(&group);
    services.comm_remote_group(communicator, &group);
    shape.peers = size_of(group);
    shape.size += shape.peers;
    const uint64_t other = hash_of(group, shape.peers);
    shape.hash = shape.hash != 0 && other != 0 ? (shape.hash + other) | 1 : 0;
  }
  shape.members = make_members(group, shape.peers);
  if (shape.members == nullptr) lose_count();
  if (shape.members == nullptr) shape.hash = 0;
  return shape;
}

// 0 if there is no room.
uint32_t count_meeting(uint64_t key) {
  for (Meeting& meeting : meetings) {
    uint64_t known = 0;
    if (meeting.key.compare_exchange_strong(known, key) || known == key) return ++meeting.count;
  }
  // The other members may have had room.
  lose_count();
  return 0;
}

// A few that have been freed are kept, since other ranks may still be waiting in them, or a receive be pending.
Scope* take_scope() {
  constexpr uint32_t fewest = 16;
  constexpr uint32_t capacity = std::tuple_size_v<decltype(Books::scopes)>;
  while (true) {
    const std::span all(books->scopes.data(), books->counts.scopes.load());
    Scope* oldest = nullptr;
    uint32_t freed = 0;
    for (Scope& scope : all) {
      if (scope.is_live) continue;
      ++freed;
      if (oldest == nullptr || scope.last_use < oldest->last_use) oldest = &scope;
    }
    const uint32_t place = freed < fewest ? take_place(books->counts.scopes, capacity) : capacity;
    if (place < capacity) oldest = &books->scopes[place];
    if (oldest == nullptr || !oldest->is_live.exchange(true)) return oldest;
  }
}

Scope* add(Word handle, uint64_t id, const Shape& shape) {
  Scope* scope = take_scope();
  if (scope != nullptr) {
    // It fits a number in JSON, and is never that of the world.
    scope->id = id >> 12 | 2;
    release(std::exchange(scope->members, shape.members));
    scope->peers = shape.peers;
    scope->size = shape.size;
    scope->own_rank = shape.own_rank;
    scope->collectives = 0;
    scope->last_use = read_call_clock();
    scope->is_in_doubt = false;
    scope->lock_count = 0;
    scope->latest = {};
    scope->name = {};
    if (scope_of_handle->insert(handle, static_cast<uint32_t>(scope - books->scopes.data()))) return scope;
    scope->id = 0;
    scope->members = nullptr;
    scope->is_live = false;
  }
  release(shape.members);
  lose_count();
  return nullptr;
}

}  // namespace

bool start_scopes() {
  scope_of_handle = safe::map_for_good<HandleTable<uint32_t, 3>>();
  if (scope_of_handle == nullptr) return false;
  Scope& world = *take_scope();
  world.id = record::world_id;
  services.comm_rank(abi.world, &world.own_rank);
  services.comm_size(abi.world, &world.size);
  services.comm_group(abi.world, &world_group);
  world.peers = world.size;
  world.is_predefined = true;
  name_scope(world, "MPI_COMM_WORLD");

  Scope* self = add(abi.self, mix(record::world_id, world.own_rank), measure(abi.self, false));
  if (self == nullptr || self->members == nullptr) return false;
  self->is_predefined = true;
  name_scope(*self, "MPI_COMM_SELF");
  return true;
}

Scope* find_other_scope(Word handle) {
  const uint32_t slot = scope_of_handle->find(handle);
  return slot != scope_of_handle->absent ? &books->scopes[scope_of_handle->values[slot]] : nullptr;
}

int translate(Members& members, int rank) {
  std::atomic<int>& known = members.world_ranks[rank];
  if (known.load(std::memory_order_relaxed) == 0) known = look_up(members.group, rank) + 1;
  return known.load(std::memory_order_relaxed) - 1;
}

void add_scope(const Arguments& arguments, const Scope* parent, uint32_t number) {
  const Word handle = arguments.handle_behind(function_of(arguments.id).first_of("CWF"));
  if (handle == abi.no_communicator) return;
  // Its last owner may have been freed where the agent could not see it.
  remove_scope(handle);
  const bool is_join = arguments.kind() == Kind::join;
  if (parent == nullptr && !is_join) return;

  Shape shape;
  if (!is_join && arguments.kind() == Kind::duplicate) {
    // That of MPI_Comm_idup may not be used yet.
    shape = {parent->members, parent->peers, parent->size, parent->own_rank, 1};
    if (shape.members != nullptr) ++shape.members->users;
  } else {
    shape = measure(handle, is_join);
  }
  const uint64_t key = is_join ? mix(shape.hash, arguments.integer('g')) | 1 : mix(parent->id, shape.hash);
  if (is_join && shape.hash != 0) number = count_meeting(key);
  if (shape.hash == 0 || (is_join && number == 0)) return release(shape.members);

  Scope* scope = add(handle, mix(key, number), shape);
  if (scope == nullptr) return;
  scope->made_by = arguments.id;
  if (arguments.has('x')) name_scope(*scope, reinterpret_cast<const char*>(arguments['x']));
}

void name_scope(Scope& scope, const char* name) {
  // Of a long path, the end says most.
  const std::string_view whole = name != nullptr ? name : "";
  const size_t excess = whole.size() >= scope.name.size() ? whole.size() - scope.name.size() + 4 : 0;
  safe::Text(scope.name) << (excess != 0 ? "..." : "")
                         << std::string_view(whole.data() + excess, whole.size() - excess);
}

void remove_scope(Word handle) {
  Scope* scope = find_other_scope(handle);
  if (scope == nullptr || scope->is_predefined) return;
  scope_of_handle->erase(handle);
  scope->last_use = read_call_clock();
  scope->is_live = false;
}

void take_back_collective(Scope& scope, Id function, int error) {
  if (is_refusal(error)) --scope.collectives;
  // A file that cannot be opened fails on all members.
  scope.is_in_doubt |= !is_refusal(error) && function != Id::File_open;
}

void add_lock(Scope& window, HeldLock lock) {
  const size_t count = window.lock_count;
  if (count >= window.locks.size()) return;
  window.locks[count] = lock;
  window.lock_count = count + 1;
}

void remove_lock(Scope& window, int target) {
  const std::span held = std::span(window.locks).first(std::min<size_t>(window.lock_count, window.locks.size()));
  window.lock_count = held.size() - std::ranges::remove(held, target, &HeldLock::target).size();
}

}  // namespace rankstack::pmpi
