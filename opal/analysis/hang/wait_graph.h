// A wait-for graph with "all of" and "any of" nodes. Its first nodes are the ranks. What many ranks wait for, such as
// the latecomers to a collective, is one node that they share, so the graph grows no faster than the job.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace rankstack::analysis {

class WaitGraph {
 public:
  using Node = uint32_t;
  using Nodes = std::vector<Node>;
  using Marks = std::vector<bool>;

  // Each rank is free to act until it is said to wait.
  explicit WaitGraph(size_t ranks) : nodes_(ranks), ranks_(ranks) {}

  Node all_of(std::span<const Node> children) { return add(children.size(), children); }
  Node any_of(std::span<const Node> children) { return add(1, children); }
  // What may come about in any case, though these can delay it.
  Node delayed_by(std::span<const Node> children) { return add(0, children); }

  // The rank can act again once any of them is met, or with `is_free` at once. With none, it never will.
  void set_wait(Node rank, std::span<const Node> children, bool is_free);

  // The nodes that can never be met.
  Marks find_stuck() const;

  struct Core {
    Marks nodes;     // they would be stuck even if all were met that merely holds them up
    Marks on_cycle;  // by rank: with another
  };
  Core find_core(Marks stuck) const;

  // The ranks of a shortest cycle through `start` and another rank, each waiting for the next.
  Nodes find_cycle(Node start, const Marks& within) const;

  // The ranks that `from` lead to, past only those ranks for which `passes` is set.
  Nodes find_reached(const Nodes& from, const Marks& passes) const;

 private:
  struct Entry {
    uint32_t first = 0;
    uint32_t count = 0;
    uint32_t needed = 0;
  };

  Node add(size_t needed, std::span<const Node> children);
  Entry store(size_t needed, std::span<const Node> children);
  std::span<const Node> children_of(Node node) const {
    return std::span(edges_).subspan(nodes_[node].first, nodes_[node].count);
  }
  // Unmarks what can be met, given how many more children each marked node needs.
  void release(Marks& stuck, std::vector<int64_t> lacking, const Nodes* components) const;
  Marks find_hopeless() const;
  Nodes find_components(const Marks& within) const;

  std::vector<Entry> nodes_;
  Nodes edges_;
  size_t ranks_;
};

}  // namespace rankstack::analysis
