#include "opal/analysis/hang/wait_graph.h"

#include <algorithm>
#include <numeric>

namespace rankstack::analysis {
namespace {

constexpr WaitGraph::Node no_node = UINT32_MAX;

}  // namespace

WaitGraph::Entry WaitGraph::store(size_t needed, std::span<const Node> children) {
  const Entry entry{static_cast<uint32_t>(edges_.size()), static_cast<uint32_t>(children.size()),
                    static_cast<uint32_t>(needed)};
  edges_.insert(edges_.end(), children.begin(), children.end());
  return entry;
}

WaitGraph::Node WaitGraph::add(size_t needed, std::span<const Node> children) {
  if (needed == 1 && children.size() == 1) return children[0];
  nodes_.push_back(store(needed, children));
  return nodes_.size() - 1;
}

void WaitGraph::set_wait(Node rank, std::span<const Node> children, bool is_free) {
  nodes_[rank] = store(is_free ? 0 : 1, children);
}

// With `components`, only the edges within one count.
void WaitGraph::release(Marks& stuck, std::vector<int64_t> lacking, const Nodes* components) const {
  const auto for_each_edge = [&](const auto& visit) {
    for (Node parent = 0; parent < nodes_.size(); ++parent) {
      for (const Node child : stuck[parent] ? children_of(parent) : std::span<const Node>()) {
        if (stuck[child] && (components == nullptr || (*components)[parent] == (*components)[child]))
          visit(parent, child);
      }
    }
  };
  std::vector<uint32_t> starts(nodes_.size() + 1);
  for_each_edge([&](Node /*parent*/, Node child) { ++starts[child]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Nodes parents(starts.back());
  for_each_edge([&](Node parent, Node child) { parents[--starts[child]] = parent; });

  Nodes met;
  for (Node node = 0; node < nodes_.size(); ++node) {
    if (stuck[node] && lacking[node] <= 0) met.push_back(node);
  }
  while (!met.empty()) {
    const Node node = met.back();
    met.pop_back();
    stuck[node] = false;
    for (uint32_t place = starts[node]; place < starts[node + 1]; ++place) {
      if (--lacking[parents[place]] == 0) met.push_back(parents[place]);
    }
  }
}

WaitGraph::Marks WaitGraph::find_stuck() const {
  Marks stuck(nodes_.size(), true);
  std::vector<int64_t> lacking(nodes_.size());
  std::ranges::transform(nodes_, lacking.begin(), &Entry::needed);
  release(stuck, std::move(lacking), nullptr);
  return stuck;
}

// What no rank that still waits could bring about. Any node but a rank comes after its children.
WaitGraph::Marks WaitGraph::find_hopeless() const {
  Marks hopeless(nodes_.size());
  for (Node node = 0; node < nodes_.size(); ++node) {
    const auto hopes =
        std::ranges::count_if(children_of(node), [&](Node child) { return node < ranks_ || !hopeless[child]; });
    hopeless[node] = hopes < nodes_[node].needed;
  }
  return hopeless;
}

// Tarjan's algorithm, without recursion: a ring of ranks is as deep as the job is large.
WaitGraph::Nodes WaitGraph::find_components(const Marks& within) const {
  Nodes component(nodes_.size(), no_node);
  Nodes order(nodes_.size(), no_node);
  Nodes lowest(nodes_.size());
  Nodes open;
  std::vector<std::pair<Node, uint32_t>> path;  // with the next child of each
  Node count = 0;
  const auto enter = [&](Node node) {
    order[node] = lowest[node] = count++;
    open.push_back(node);
    path.emplace_back(node, 0);
  };
  for (Node root = 0; root < nodes_.size(); ++root) {
    if (within[root] && order[root] == no_node) enter(root);
    while (!path.empty()) {
      const Node node = path.back().first;
      if (path.back().second < nodes_[node].count) {
        const Node child = children_of(node)[path.back().second++];
        if (within[child] && order[child] == no_node) enter(child);
        if (within[child] && component[child] == no_node) lowest[node] = std::min(lowest[node], order[child]);
        continue;
      }
      path.pop_back();
      if (!path.empty()) lowest[path.back().first] = std::min(lowest[path.back().first], lowest[node]);
      for (; lowest[node] == order[node] && component[node] == no_node; open.pop_back()) component[open.back()] = node;
    }
  }
  return component;
}

WaitGraph::Core WaitGraph::find_core(Marks stuck) const {
  const Marks hopeless = find_hopeless();
  Nodes components;
  // Taking nodes away can break a component up. Real jobs need two rounds; the limit keeps any input linear.
  constexpr int most_rounds = 16;
  Marks before;
  for (int round = 0; round < most_rounds && stuck != before; ++round) {
    before = stuck;
    components = find_components(stuck);
    std::vector<int64_t> lacking(nodes_.size());
    for (Node node = 0; node < nodes_.size(); ++node) {
      lacking[node] = nodes_[node].needed - std::ranges::count_if(children_of(node), [&](Node child) {
                        return !hopeless[child] && components[child] != components[node];
                      });
    }
    release(stuck, std::move(lacking), &components);
  }

  Nodes ranks_in(nodes_.size());
  for (Node rank = 0; rank < ranks_; ++rank) {
    if (stuck[rank]) ++ranks_in[components[rank]];
  }
  Marks on_cycle(ranks_);
  for (Node rank = 0; rank < ranks_; ++rank) on_cycle[rank] = stuck[rank] && ranks_in[components[rank]] > 1;
  return {std::move(stuck), std::move(on_cycle)};
}

// A wildcard leads straight back to its own rank, so each node is there twice: before another rank, and after one.
WaitGraph::Nodes WaitGraph::find_cycle(Node start, const Marks& within) const {
  const auto state_of = [](Node node, bool is_past_another) { return 2 * node + (is_past_another ? 1 : 0); };
  const Node first = state_of(start, false);
  const Node goal = state_of(start, true);
  Nodes came_from(2 * nodes_.size(), no_node);
  came_from[first] = first;
  Nodes queue{first};
  for (size_t next = 0; next < queue.size() && came_from[goal] == no_node; ++next) {
    for (const Node child : children_of(queue[next] / 2)) {
      const Node state = state_of(child, queue[next] % 2 == 1 || (child < ranks_ && child != start));
      if (!within[child] || came_from[state] != no_node) continue;
      came_from[state] = queue[next];
      queue.push_back(state);
    }
  }
  Nodes cycle;
  for (Node state = goal; came_from[goal] != no_node && state != first;) {
    state = came_from[state];
    if (state / 2 < ranks_) cycle.push_back(state / 2);
  }
  std::ranges::reverse(cycle);
  return cycle;
}

WaitGraph::Nodes WaitGraph::find_reached(const Nodes& from, const Marks& passes) const {
  Marks is_seen(nodes_.size());
  Nodes reached;
  for (Nodes left = from; !left.empty();) {
    const Node node = left.back();
    left.pop_back();
    for (const Node child : children_of(node)) {
      if (is_seen[child]) continue;
      is_seen[child] = true;
      if (child < ranks_) reached.push_back(child);
      if (child >= ranks_ || passes[child]) left.push_back(child);
    }
  }
  std::ranges::sort(reached);
  return reached;
}

}  // namespace rankstack::analysis
