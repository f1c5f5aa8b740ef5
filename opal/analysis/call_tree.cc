#include "opal/analysis/call_tree.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "opal/analysis/rank_ranges.h"

namespace rankstack::analysis {
namespace {

using Groups = std::vector<const Group*>;

std::vector<Branch> fork_at(const Groups& groups, size_t depth);

Branch make_branch(const Groups& groups, size_t depth) {
  Branch branch{.steps = std::span(groups[0]->path).subspan(depth),
                .lacks_callers = depth == 0 && !groups[0]->incomplete.empty()};
  for (const Group* group : groups) {
    const auto differs = std::ranges::mismatch(branch.steps, std::span(group->path).subspan(depth)).in1;
    branch.steps = {branch.steps.begin(), differs};
    branch.ranks.insert(branch.ranks.end(), group->ranks.begin(), group->ranks.end());
    branch.count += group->count;
    branch.has_cause |= group->is_cause;
  }
  sort_once_each(branch.ranks);
  if (groups.size() == 1) {
    branch.group = groups[0];
  } else {
    branch.forks = fork_at(groups, depth + branch.steps.size());
  }
  return branch;
}

std::vector<Branch> fork_at(const Groups& groups, size_t depth) {
  std::vector<Groups> ways;
  std::map<std::pair<uint32_t, bool>, size_t> way_of;
  for (const Group* group : groups) {
    const bool has_ended = group->path.size() == depth;
    const size_t way =
        has_ended ? ways.size()
                  : way_of.try_emplace({group->path[depth], group->incomplete.empty()}, ways.size()).first->second;
    if (way == ways.size()) ways.emplace_back();
    ways[way].push_back(group);
  }
  std::vector<Branch> branches;
  branches.reserve(ways.size());
  for (const Groups& way : ways) branches.push_back(make_branch(way, depth));
  return branches;
}

}  // namespace

std::vector<Branch> make_tree(std::span<const Group> groups) {
  Groups all;
  for (const Group& group : groups) all.push_back(&group);
  return fork_at(all, 0);
}

std::string name_members(const Branch& branch, std::string_view unit) {
  const auto counted = [](size_t count, const char* one, const char* many) {
    return fmt::format("{} {}", count, count == 1 ? one : many);
  };
  if (!unit.empty()) {
    std::string text = fmt::format("{} {}{}", branch.count, unit, branch.count == 1 ? "" : "s");
    if (!branch.ranks.empty()) text += " of " + name_ranks(branch.ranks);
    if (branch.group != nullptr && !branch.group->threads.empty())
      text += fmt::format(" \"{}\"", fmt::join(branch.group->threads, "\", \""));
    return text;
  }
  const size_t nameless = branch.count - branch.ranks.size();
  if (branch.ranks.empty()) return counted(nameless, "process", "processes");
  return name_ranks(branch.ranks) +
         (nameless == 0 ? "" : " and " + counted(nameless, "other process", "other processes"));
}

}  // namespace rankstack::analysis
