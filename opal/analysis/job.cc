#include "opal/analysis/job.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "util/safe/strings.h"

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

// Open MPI names a job that was spawned after its parent: as NAME@2, or in 4.1 by the lower half of the number.
std::string family_of(const std::string& job) {
  const auto number = safe::parse_number<uint32_t>(job);
  return number && *number >> 16 != 0 ? std::to_string(*number >> 16) : job.substr(0, job.find('@'));
}

// Whether `last` was only terminated along with `job`: it is the batch script around it, or shares its mpirun.
bool has_only_followed(const Job& last, const Job& job) {
  const bool is_family = last[0].job != job[0].job && family_of(last[0].job) == family_of(job[0].job);
  return std::ranges::all_of(last.back().processes,
                             [&](const record::Process& process) {
                               const bool is_bystander =
                                   !record::is_failure(process.event.fate) || process.event.is_consequence;
                               return is_bystander && (is_family || !process.rank) && process.started_us != 0 &&
                                      process.started_us < job.back().time_us;
                             }) &&
         !last[0].is_snapshot;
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
  if (jobs.size() > 1 && has_only_followed(jobs.back(), jobs.end()[-2])) std::swap(jobs.back(), jobs.end()[-2]);
  return jobs;
}

}  // namespace rankstack::analysis
