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

  // The ranks that were added last are in a ring of receives over the whole job, or else in a barrier.
  GeneratedRecord& waiting(bool is_in_ring, const std::string& communicator = "MPI_COMM_WORLD") {
    for (record::Process& process : record_.processes) {
      if (process.mpi) continue;
      const int size = record_.size.value_or(0);
      const record::Operation receive{
          "MPI_Recv", {record::world_id, 8, (process.rank.value_or(0) + 1) % size, 7, 1, record::Need::message}};
      const record::Operation barrier{
          "MPI_Barrier", {.communicator = record::world_id, .number = 1, .need = record::Need::all_members}};
      const record::Operation& operation = is_in_ring ? receive : barrier;
      process.mpi = {
          .calls = {{.thread = process.pid,
                     .function = operation.function,
                     .waited_us = 5'000'000,
                     .operations = {operation}}},
          .communicators = {std::make_shared<record::Communicator>(record::Communicator{
              .id = record::world_id, .name = communicator, .size = size, .collectives = is_in_ring ? 0U : 1U})}};
    }
    return *this;
  }

  GeneratedRecord& found(const std::string& text, bool is_fault) {
    if (record_.probes.empty()) record_.probes.push_back({"verbs"});
    record_.probes[0].findings.say(text, is_fault);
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
