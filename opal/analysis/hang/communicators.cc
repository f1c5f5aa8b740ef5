#include "opal/analysis/hang/communicators.h"

#include <fmt/format.h>

namespace rankstack::analysis {

void Communicator::add_member(Place place, const record::Communicator& as_listed) {
  if (!places_.empty() && places_.back() == place) return;
  places_.push_back(place);
  listed_.push_back(&as_listed);
  is_world_ = as_listed.id == record::world_id;
  size_ = std::max({size_, as_listed.size, is_world_ ? ranks_.job_size() : 0});
  is_in_doubt_ |= as_listed.is_in_doubt;
  for (const record::Lock& lock : as_listed.locks) holders_[lock.target].emplace_back(place, lock.is_exclusive);
}

Communicator::Node Communicator::any_of_or_others(WaitGraph::Nodes nodes) {
  if (!is_whole()) nodes.push_back(frozen_members());
  return graph_.any_of(nodes);
}

Communicator::Node Communicator::any_member() {
  if (!any_member_) any_member_ = any_of_or_others(places_);
  return *any_member_;
}

Communicator::Node Communicator::frozen_members() {
  if (frozen_members_) return *frozen_members_;
  WaitGraph::Nodes frozen;
  std::ranges::copy_if(places_, std::back_inserter(frozen), [&](Place place) { return ranks_.is_frozen(place); });
  // Of a rank that could not be read, only this much is known.
  for (Place place = 0; is_world_ && place < ranks_.size(); ++place) {
    if (ranks_.is_frozen(place) && ranks_.mpi(place) == nullptr) frozen.push_back(place);
  }
  return *(frozen_members_ = graph_.delayed_by(frozen));
}

// Each set is the one before it and a few more, so a pipeline of collectives costs no more than one.
std::optional<Communicator::Latecomers> Communicator::find_latecomers(uint32_t number) {
  if (is_in_doubt_ || places_.empty()) return std::nullopt;
  if (with_at_most_.empty()) {
    std::map<int32_t, WaitGraph::Nodes> by_count;
    for (size_t index = 0; index < places_.size(); ++index) {
      by_count[relative(listed_[index]->collectives)].push_back(places_[index]);
    }
    std::optional<Latecomers> before;
    for (auto& [count, all] : by_count) {
      WaitGraph::Nodes any = all;
      if (before) {
        all.push_back(before->all);
        any.push_back(before->any);
      }
      before = with_at_most_[count] = {graph_.all_of(all), any_of_or_others(any)};
    }
  }
  const auto not_late = with_at_most_.lower_bound(relative(number));
  return not_late != with_at_most_.begin() ? std::optional(std::prev(not_late)->second) : std::nullopt;
}

bool Communicator::is_late(int rank, uint32_t number) const {
  const auto found = std::ranges::lower_bound(places_, rank, {}, [&](Place place) { return ranks_.rank(place); });
  return !is_in_doubt_ && found != places_.end() && ranks_.rank(*found) == rank &&
         record::is_before(listed_[found - places_.begin()]->collectives, number);
}

std::optional<Disagreement> Communicator::compare(uint32_t number, bool have_all_come) const {
  using enum Disagreement::Kind;
  const auto [first, end] = latest_.equal_range(number);
  for (const Disagreement::Kind kind : {operation, root, size}) {
    // Many an MPI lets sizes differ, and the job may only be waiting for a slow rank.
    if (kind == size && !have_all_come) break;
    Disagreement found{kind};
    for (auto entry = first; entry != end; ++entry) {
      const auto& [function, posting] = *entry->second.second;
      // Each rank reads or writes as much as it likes.
      const bool has_size = posting.bytes >= 0 && !function.starts_with("MPI_File_");
      if ((kind == root && posting.peer < 0) || (kind == size && !has_size)) continue;
      const std::string side =
          kind == root ? fmt::format("root {}", posting.peer) : fmt::format("{} bytes", posting.bytes);
      found.sides[kind == operation ? function : side].push_back(entry->second.first);
    }
    if (found.sides.size() > 1) return found;
  }
  return std::nullopt;
}

const Disagreement* Communicator::find_disagreement(uint32_t number) {
  if (is_in_doubt_) return nullptr;
  for (size_t index = 0; disagreements_.empty() && index < places_.size(); ++index) {
    for (const record::Operation& operation : listed_[index]->latest) {
      latest_.emplace(operation.posting.number, std::pair(ranks_.rank(places_[index]), &operation));
    }
  }
  const auto [known, is_new] = disagreements_.try_emplace(number);
  std::optional<Disagreement>& found = known->second;
  if (is_new) found = compare(number, is_whole() && !find_latecomers(number));
  return found ? &*found : nullptr;
}

std::optional<Communicator::Node> Communicator::any_holder(int target, bool is_exclusive) {
  const auto [known, is_new] = any_holders_.try_emplace({target, is_exclusive});
  if (!is_new) return known->second;
  WaitGraph::Nodes nodes;
  const auto add = [&](int held) {
    const auto found = holders_.find(held);
    if (found == holders_.end()) return;
    for (const auto& [place, holds_exclusive] : found->second) {
      if (is_exclusive || holds_exclusive) nodes.push_back(place);
    }
  };
  if (target == record::any) {
    for (const auto& entry : holders_) add(entry.first);
  } else {
    add(target);
    if (is_exclusive) add(record::any);
  }
  if (!nodes.empty()) known->second = any_of_or_others(nodes);
  return known->second;
}

}  // namespace rankstack::analysis
