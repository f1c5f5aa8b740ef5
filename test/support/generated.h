// Records that no job wrote, for sizes and orders of events that a test cannot bring about.
#pragma once

#include <string>
#include <vector>

#include "mca/record/json.h"

namespace rankstack::test {

class GeneratedRecord {
 public:
  static constexpr int64_t start_us = 1'800'000'000'000'000;

  // Times are in milliseconds from the start of the job.
  GeneratedRecord(const std::string& host, int size, int written_at, const std::string& job = "generated")
      : record_{.job = job, .size = size, .host = host, .time_us = start_us + written_at * 1000L} {}

  // `functions` are the outermost first, and each is at line 1 of its own file.
  GeneratedRecord& add(int first_rank, int last_rank, record::Event event, int at,
                       const std::vector<std::string>& functions = {}) {
    event.time_us = start_us + at * 1000L;
    record::Stack& stack = record_.stacks.emplace_back();
    for (const std::string& function : functions) {
      stack.frames.insert(stack.frames.begin(),
                          {.source = {.frames = {{.function = function, .file = function + ".c", .line = 1}}}});
    }
    for (int rank = first_rank; rank <= last_rank; ++rank) {
      record::Process& process = record_.processes.emplace_back(
          record::Process{.rank = rank, .pid = 1000 + rank, .started_us = started_us_, .event = event});
      if (!functions.empty()) process.threads = {{.id = process.pid, .stack = record_.stacks.size() - 1}};
    }
    return *this;
  }

  GeneratedRecord& started_at(int at) {
    started_us_ = start_us + at * 1000L;
    return *this;
  }

  std::string line() const { return record::to_json_line(record_); }

 private:
  record::Record record_;
  int64_t started_us_ = start_us;
};

}  // namespace rankstack::test
