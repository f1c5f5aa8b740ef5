#include "opal/analysis/job.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

namespace rankstack::analysis {
namespace {

// The times at which a run began that is not the first.
std::set<int64_t> find_restarts(const Job& records) {
  std::set<int64_t> restarts;
  std::unordered_map<int, const record::Process*> known;
  int64_t last_time = 0;
  for (const record::Record& record : records) {
    const auto other = std::ranges::find_if(record.processes, [&](const record::Process& process) {
      const auto found = known.find(process.own_rank().value_or(-1));
      if (found == known.end()) return false;
      // The script that started a rank goes by the same rank, but was there before the rank failed.
      const record::Process& earlier = *found->second;
      if (process.started_us != 0 && earlier.started_us != 0)
        return process.started_us > std::max(earlier.event.time_us, earlier.started_us);
      return process.pid != earlier.pid && process.pid != 0 && earlier.pid != 0;
    });
    if (other != record.processes.end()) {
      restarts.insert(other->started_us != 0 ? other->started_us : std::max(record.time_us, last_time + 1));
      known.clear();
    }
    for (const record::Process& process : record.processes) {
      if (const auto rank = process.own_rank()) known[*rank] = &process;
    }
    last_time = record.time_us;
  }
  return restarts;
}

// A batch script under `rankstack run` gets the same SIGTERM as the job that it has started.
bool is_script_around(const Job& script, const Job& job) {
  return std::ranges::all_of(script.back().processes, [&](const record::Process& process) {
    return !process.rank && process.event.fate == record::Fate::terminated && process.started_us < job.back().time_us &&
           process.started_us != 0;
  });
}

}  // namespace

std::vector<Job> sort_into_jobs(std::vector<record::Record> records) {
  std::ranges::stable_sort(records, {}, &record::Record::time_us);
  std::map<std::pair<std::string, bool>, Job> by_name;
  for (record::Record& record : records) {
    Job& named = by_name[{record.job, record.is_snapshot}];
    // Older records have whole seconds only, and the order in their file.
    if (!named.empty()) record.time_us = std::max(record.time_us, named.back().time_us + 1);
    named.push_back(std::move(record));
  }

  std::vector<Job> jobs;
  for (auto& [name, named] : by_name) {
    const std::set<int64_t> restarts = find_restarts(named);
    auto next = restarts.begin();
    jobs.emplace_back();
    for (record::Record& record : named) {
      for (; next != restarts.end() && *next <= record.time_us; ++next) {
        if (!jobs.back().empty()) jobs.emplace_back();
      }
      jobs.back().push_back(std::move(record));
    }
  }
  std::ranges::stable_sort(jobs, {}, [](const Job& job) { return job.back().time_us; });
  if (jobs.size() > 1 && is_script_around(jobs.back(), jobs.end()[-2])) std::swap(jobs.back(), jobs.end()[-2]);
  return jobs;
}

}  // namespace rankstack::analysis
