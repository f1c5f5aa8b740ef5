// All ranks of a job, merged: the verdict, and the groups of ranks that were in the same place. Every format of
// `rankstack report` and `rankstack snapshot` is rendered from this.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "opal/analysis/call_path.h"
#include "opal/analysis/findings.h"
#include "opal/analysis/hang/call_rows.h"

namespace rankstack::analysis {

struct Verdict {
  std::string_view kind = "running";
  std::vector<int> ranks;
  std::string summary;
  std::vector<int> cycle;  // of a deadlock: each waits for the next
  std::vector<std::string> faulty_nodes{};
};

struct Group {
  std::vector<int> ranks;            // sorted; processes without a rank are only counted
  size_t count = 0;                  // of processes, or of threads
  std::vector<uint32_t> path;        // indexes of steps, outermost first
  std::string state;                 // such as "crashed: Segmentation fault"; empty for those that merely were there
  std::string incomplete;            // why the path does not start at the thread's first function
  std::vector<std::string> threads;  // the names of some, in a group of threads
  bool is_cause = false;
};

struct JobView {
  std::string job;
  std::optional<int> size;
  std::vector<std::string> hosts;
  Verdict verdict;
  std::optional<Sighting> failure;  // the first process that crashed, aborted or exited, if the verdict is that
  std::vector<Step> steps;
  // The odd ones come first. Each rank is in one group, by the thread that failed or else its main thread. Where no
  // process has a rank, the groups are of all threads.
  std::vector<Group> groups;
  bool are_groups_of_threads = false;
  bool are_threads_warps = false;
  std::vector<Group> other_threads;
  std::vector<CallRow> calls;  // they point into the records
  std::vector<int> killed;     // before they could be captured
  std::vector<int> unheard;    // no record has them
  std::vector<NodeFindings> nodes;
  std::vector<std::string> notes;

  // What `groups` count, unless it is ranks.
  std::string_view unit() const {
    if (are_threads_warps) return "warp";
    return are_groups_of_threads ? "thread" : "";
  }
};

JobView make_view(std::span<const record::Record> records);

}  // namespace rankstack::analysis
