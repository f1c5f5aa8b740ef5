// Builds the wait-for graph of a job from the calls of its ranks. An edge binds only where the evidence is sure; any
// doubt gives one that can merely delay.
#pragma once

#include "opal/analysis/hang/communicators.h"
#include "opal/analysis/hang/hang.h"
#include "opal/analysis/hang/matching.h"

namespace rankstack::analysis {

class Waits {
 public:
  using Place = RankTable::Place;
  using Node = WaitGraph::Node;

  // An operation that cannot complete until its node is met.
  struct Obstacle {
    Place place;
    const record::Operation* operation;
    Node node;
    const Disagreement* disagreement = nullptr;
  };

  // Each call is taken to have lasted `extra_us` longer than it has.
  Waits(const RankTable& ranks, int64_t extra_us);

  WaitGraph graph;
  Matcher matcher;
  std::vector<Obstacle> obstacles;  // by place

 private:
  struct Wait {
    enum Kind : uint8_t {
      done,
      sure,    // it cannot complete before the node is met
      likely,  // the same, unless it has completed already
      open,    // the node can only delay it
    } kind;
    Node node = 0;
  };

  Communicator& communicator(uint64_t id) { return communicators_.try_emplace(id, ranks_, graph).first->second; }
  Node node_of_rank(int rank) const { return ranks_.find(rank).value_or(always_); }
  bool is_on_one_node(Place one, Place other) const { return ranks_[one].record->host == ranks_[other].record->host; }
  Node add_call(Place place, const record::Call& call);
  Wait add_operation(Place place, const record::Call& call, const record::Operation& operation);
  bool has_had_time(Place place, const record::Call& call, const record::Posting& matched) const;
  Wait add_send(Place place, const record::Call& call, const record::Posting& send) const;
  Wait add_collective(const record::Call& call, const record::Operation& operation);
  Wait add_access(const record::Posting& access);

  const RankTable& ranks_;
  int64_t extra_us_;
  Node always_;
  Node never_;
  std::unordered_map<uint64_t, Communicator> communicators_;
};

}  // namespace rankstack::analysis
