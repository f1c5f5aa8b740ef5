#include "opal/node/live_jobs.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <stdexcept>

#include "opal/node/identity.h"
#include "opal/node/safe/lineage.h"
#include "opal/node/survey.h"
#include "util/process/proc_files.h"
#include "util/process/process_state.h"
#include "util/safe/strings.h"

namespace rankstack::node {
namespace {

using namespace std::chrono_literals;

std::string read_of(int pid, const char* name) { return process::read_text(fmt::format("/proc/{}/{}", pid, name)); }

// A process with the variables of a rank, or that `rankstack run` has become.
struct Candidate {
  std::string environment;
  int rank;
  int parent;
  bool has_mpi;
  bool is_run;

  std::string_view variable(const char* name) const {
    const std::string start = fmt::format("{}{}=", '\0', name);
    const size_t place = environment.find(start);
    return place == std::string::npos ? "" : environment.c_str() + place + start.size();
  }
};

using Candidates = std::map<int, Candidate>;

Identity identity_of(const Candidate& candidate, int pid, int launcher) {
  Identity identity{.pid = pid};
  read_job(identity, [&](const char* name) { return candidate.variable(name); }, launcher, launcher);
  return identity;
}

// The parent is then a script of the same rank.
bool inherits(const Candidate& child, const Candidate& parent) {
  return child.rank >= 0 && parent.rank == child.rank &&
         std::ranges::all_of(std::array{"PMIX_NAMESPACE", "PMI_FD", "SLURM_STEP_ID"},
                             [&](const char* name) { return parent.variable(name) == child.variable(name); });
}

Candidate read_candidate(int pid) {
  Candidate candidate{.environment = '\0' + read_of(pid, "environ")};
  candidate.rank = identity_of(candidate, pid, 0).rank;
  return candidate;
}

// A container with a network and a host name of its own is a node of its own.
bool are_on_one_node(int pid, int other) {
  return std::ranges::any_of(std::array{"net", "uts"}, [&](const char* kind) {
    std::error_code unknown;
    return std::filesystem::equivalent(fmt::format("/proc/{}/ns/{}", pid, kind),
                                       fmt::format("/proc/{}/ns/{}", other, kind), unknown) ||
           unknown;
  });
}

Candidates list_candidates(uid_t user, int neighbour) {
  Candidates candidates;
  safe::for_each_entry("/proc", [&](std::string_view name) {
    const int pid = safe::parse_number<int>(name).value_or(getpid());
    struct stat status{};
    if (pid == getpid() || stat(fmt::format("/proc/{}", pid).c_str(), &status) != 0 || status.st_uid != user) return;
    Candidate candidate = read_candidate(pid);
    candidate.is_run = candidate.variable(program_variable) == name;
    if ((candidate.rank < 0 && !candidate.is_run) || !are_on_one_node(pid, neighbour)) return;
    candidate.parent = process::state_of(pid).parent;
    candidate.has_mpi = has_loaded_mpi(pid);
    candidates.emplace(pid, std::move(candidate));
  });
  return candidates;
}

struct Job : LiveJob {
  bool is_evident = false;  // it has MPI or the agent, unlike a shell that srun has started
  std::string srun_port;
};

// Of a rank's scripts, program and children, the first that has loaded MPI stands for it.
void add_from_environments(const Candidates& candidates, std::map<std::string, Job>& jobs) {
  std::map<std::pair<std::string, int>, std::pair<std::pair<bool, int>, int>> best;
  for (const auto& [pid, candidate] : candidates) {
    int launcher = candidate.parent;
    int depth = 0;
    for (auto up = candidates.find(launcher); up != candidates.end() && inherits(candidate, up->second) && depth < 100;
         up = candidates.find(launcher), ++depth) {
      launcher = up->second.parent;
    }
    const Identity identity = identity_of(candidate, pid, launcher);
    Job& job = jobs[identity.job.data()];
    job.size = identity.size;
    job.is_evident |= candidate.has_mpi || candidate.is_run;
    job.srun_port = candidate.variable("SLURM_STEP_LAUNCHER_PORT");
    const std::pair entry(std::pair(!candidate.has_mpi, depth), pid);
    auto& known = best.try_emplace({identity.job.data(), candidate.rank}, entry).first->second;
    known = std::min(known, entry);
  }
  for (const auto& [key, entry] : best) {
    const bool has_agent =
        candidates.at(entry.second).variable("LD_PRELOAD").find(AGENT_SONAME) != std::string_view::npos;
    jobs[key.first].processes.push_back({entry.second, key.second, has_agent});
  }
}

void add_from_keepers(std::map<std::string, Job>& jobs) {
  const std::string start = fmt::format(" @{}", keeper_address("").name());
  const std::string sockets = process::read_text("/proc/net/unix");
  std::set<std::string> names;
  for (size_t place = 0; (place = sockets.find(start, place)) != std::string::npos;) {
    place += start.size();
    names.insert(sockets.substr(place, sockets.find('\n', place) - place));
  }
  for (const std::string& name : names) {
    const Survey roll(name, {Note::asks_for_roll}, safe::Deadline::after(1s));
    for (const RollEntry& entry : roll.others) {
      if (entry.fate == record::Fate::finished) continue;
      Job& job = jobs[name];
      std::erase_if(job.processes,
                    [&](const LiveProcess& known) { return known.rank == entry.rank || known.pid == entry.outer_pid; });
      job.processes.push_back({entry.outer_pid, entry.rank, true, true});
      job.size = roll.header.job_size;
      job.is_evident = true;
    }
  }
}

// srun's tasks are not its descendants, but know the port on which it listens.
bool is_srun_of(int pid, const Job& job) {
  const auto port = safe::parse_number<int>(job.srun_port);
  if (!port || process::state_of(pid).name != "srun") return false;
  const std::string table = read_of(pid, "net/tcp") + read_of(pid, "net/tcp6");
  std::error_code ignored;
  for (std::string_view rest = table; !rest.empty();) {
    std::string_view row = safe::take_field(rest, "\n");
    std::array<std::string_view, 10> columns;
    for (std::string_view& column : columns) column = safe::take_word(row);
    if (!columns[1].ends_with(fmt::format(":{:04X}", *port))) continue;
    for (const auto& fd : std::filesystem::directory_iterator(fmt::format("/proc/{}/fd", pid), ignored)) {
      if (std::filesystem::read_symlink(fd, ignored) == fmt::format("socket:[{}]", columns[9])) return true;
    }
  }
  return false;
}

bool has_ranks(const Job& job) { return job.processes[0].rank >= 0; }

bool belongs_to(const Job& job, int pid) {
  return std::ranges::any_of(job.processes,
                             [&](const LiveProcess& process) {
                               return has_ranks(job) ? descends_from(process.pid, pid) : process.pid == pid;
                             }) ||
         is_srun_of(pid, job);
}

// A job's script may run under `rankstack run` or srun itself.
void drop_launchers(std::vector<Job>& jobs) {
  const std::vector<Job> all = jobs;
  std::erase_if(jobs, [&](const Job& job) {
    return std::ranges::any_of(all, [&](const Job& other) {
      return other.name != job.name && has_ranks(other) && other.is_evident && belongs_to(other, job.processes[0].pid);
    });
  });
}

[[noreturn]] void refuse_to_choose(const std::vector<Job>& jobs) {
  std::vector<std::string> choices;
  choices.reserve(jobs.size());
  for (const Job& job : jobs) {
    choices.push_back(fmt::format("{} for {}", job.processes[0].pid, process::state_of(job.processes[0].pid).name));
  }
  throw std::runtime_error(
      fmt::format("{} jobs are running here; choose one by a PID: {}", jobs.size(), fmt::join(choices, ", ")));
}

}  // namespace

bool descends_from(int pid, int ancestor) {
  while (pid != ancestor && pid > 1) pid = process::state_of(pid).parent;
  return pid == ancestor;
}

int outermost_process_of(int pid) {
  const Candidate rank = read_candidate(pid);
  for (int parent = 0; (parent = process::state_of(pid).parent) > 1 && inherits(rank, read_candidate(parent));)
    pid = parent;
  return pid;
}

LiveJob find_live_job(std::optional<int> pid) {
  uid_t user = geteuid();
  if (pid) {
    // It may be a thread's.
    const std::string status = read_of(*pid, "status");
    if (status.empty()) throw std::runtime_error(fmt::format("there is no process {}", *pid));
    pid = process::labelled_number(status, "Tgid:").value_or(*pid);
    user = process::labelled_number(status, "Uid:").value_or(user);
  }
  std::map<std::string, Job> by_name;
  add_from_environments(list_candidates(user, pid.value_or(getpid())), by_name);
  add_from_keepers(by_name);

  std::vector<Job> jobs;
  for (auto& [name, job] : by_name) {
    job.name = name;
    const bool is_our_ancestor = std::ranges::any_of(
        job.processes, [](const LiveProcess& each) { return !each.is_member && descends_from(getpid(), each.pid); });
    if (pid ? belongs_to(job, *pid) : job.is_evident && !is_our_ancestor) jobs.push_back(std::move(job));
  }
  drop_launchers(jobs);
  if (jobs.size() > 1) refuse_to_choose(jobs);
  if (!jobs.empty()) return std::move(jobs[0]);
  if (!pid) throw std::runtime_error("no job of yours is running on this node; name any other process by its PID");
  return {std::to_string(*pid), 1, {{*pid, -1, read_of(*pid, "maps").find("/" AGENT_SONAME) != std::string::npos}}};
}

}  // namespace rankstack::node
