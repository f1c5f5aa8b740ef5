// Puts each communicator together from the ranks that list it: who has not come to a collective, whether those who have
// agree on it, and who holds a lock. All answers are nodes that the ranks share.
#pragma once

#include <map>
#include <unordered_map>

#include "opal/analysis/hang/rank_table.h"
#include "opal/analysis/hang/wait_graph.h"

namespace rankstack::analysis {

struct Disagreement {
  enum class Kind : uint8_t { operation, root, size } kind;
  std::map<std::string, std::vector<int>> sides;  // such as "MPI_Bcast", "root 3" or "8 bytes", with their ranks
};

class Communicator {
 public:
  using Place = RankTable::Place;
  using Node = WaitGraph::Node;

  Communicator(const RankTable& ranks, WaitGraph& graph) : ranks_(ranks), graph_(graph) {}

  // In rising order.
  void add_member(Place place, const record::Communicator& as_listed);
  std::span<const Place> members() const { return places_; }

  // Is met once any member can act. So is each of these, if the members are not all known.
  Node any_member();
  // Is always met.
  Node frozen_members();

  struct Latecomers {
    Node all;
    Node any;
  };
  // Nothing if no member is known not to have begun that collective.
  std::optional<Latecomers> find_latecomers(uint32_t number);
  bool is_late(int rank, uint32_t number) const;
  // Null if there is none that keeps the collective from ever completing.
  const Disagreement* find_disagreement(uint32_t number);

  // Those whose lock on the target is in the way of that one; nothing if there are none.
  std::optional<Node> any_holder(int target, bool is_exclusive);

 private:
  bool is_whole() const { return std::ssize(places_) >= size_; }
  Node any_of_or_others(WaitGraph::Nodes nodes);
  // Counts wrap round, but never differ by that much.
  int32_t relative(uint32_t number) const { return static_cast<int32_t>(number - listed_[0]->collectives); }
  std::optional<Disagreement> compare(uint32_t number, bool have_all_come) const;

  const RankTable& ranks_;
  WaitGraph& graph_;
  int size_ = 0;
  bool is_world_ = false;
  bool is_in_doubt_ = false;
  std::vector<Place> places_;
  std::vector<const record::Communicator*> listed_;
  std::optional<Node> any_member_;
  std::optional<Node> frozen_members_;
  std::map<int32_t, Latecomers> with_at_most_;                                          // by their count of collectives
  std::unordered_multimap<uint32_t, std::pair<int, const record::Operation*>> latest_;  // by number, with the rank
  std::map<uint32_t, std::optional<Disagreement>> disagreements_;
  std::map<int, std::vector<std::pair<Place, bool>>> holders_;  // by target, with whether it is exclusive
  std::map<std::pair<int, bool>, std::optional<Node>> any_holders_;
};

}  // namespace rankstack::analysis
