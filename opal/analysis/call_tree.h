// Groups merged by the start of their call paths.
#pragma once

#include "opal/analysis/job_view.h"

namespace rankstack::analysis {

// A run of steps that some groups share. It ends in one group, or forks.
struct Branch {
  std::span<const uint32_t> steps;
  std::vector<int> ranks;
  size_t count = 0;
  bool has_cause = false;
  bool lacks_callers = false;  // it starts in the middle of a stack
  const Group* group = nullptr;
  std::vector<Branch> forks;
};

// The branches keep the order of the groups, and point into them.
std::vector<Branch> make_tree(std::span<const Group> groups);

// Such as "ranks 0-1,3" or "8 threads of rank 2".
std::string name_members(const Branch& branch, std::string_view unit);

}  // namespace rankstack::analysis
