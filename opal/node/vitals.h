// What the keeper notes of a rank while it lives, since none of it can be learnt once the rank has been killed.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "mca/record/event.h"
#include "util/process/process_state.h"
#include "util/safe/io.h"

namespace rankstack::node {

class Vitals {
 public:
  explicit Vitals(int pid);

  void update();
  process::ProcessState state() const { return process::state_in(folder_.get()); }

  struct End {
    record::Event event;
    std::string cause;  // only on evidence
    std::string last_seen;
  };
  // For a rank whose lifeline has ended without a word. Nothing if it lives on, as after exec.
  std::optional<End> examine_end() const;

 private:
  safe::ScopedFd folder_;
  std::string oom_counter_;  // the file that counts the kills in its cgroup
  std::optional<uint64_t> oom_kills_;
  uint64_t resident_ = 0;
  std::chrono::steady_clock::time_point updated_;
};

}  // namespace rankstack::node
