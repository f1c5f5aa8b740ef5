// Asks a node's keeper who the ranks are, and gathers the samples that they send.
#pragma once

#include <vector>

#include "opal/node/caller.h"

namespace rankstack::node {

// The keeper's answer is this, followed by an entry for each rank.
struct RollHeader {
  int job_size = -1;
  bool is_over = false;  // a failure has been let take its course, so the launcher is ending the job
};

struct RollEntry {
  int rank;
  int pid;        // as the process knows it
  int outer_pid;  // as the keeper does
  int64_t started_us;
  record::Fate fate;
  uint64_t books = 0;

  ProcessKey key() const { return {pid, started_us}; }
};

class Survey {
 public:
  // Without a keeper that answers in time, the roll is empty.
  Survey(std::string_view job, Note question, safe::Deadline deadline);
  // For a question that has been asked on this connection.
  Survey(safe::ScopedFd connection, safe::Deadline deadline);

  // Takes the samples that come within a moment. Returns whether another is worth waiting for: a rank that is
  // stopped or has died is not.
  bool collect(safe::Deadline deadline);
  // For a rank that has been heard of in another way.
  void forget(ProcessKey key);

  RollHeader header;
  std::vector<Caller> samples;
  std::vector<RollEntry> others;  // those that have sent none

 private:
  void read_roll(safe::Deadline deadline);

  safe::ScopedFd connection_;
};

}  // namespace rankstack::node
