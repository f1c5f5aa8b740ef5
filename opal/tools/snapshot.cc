// `rankstack snapshot`, and gstack: the stacks of a job that goes on running.
#include <fmt/format.h>
#include <sys/resource.h>

#include <stdexcept>

#include "mca/host/host.h"
#include "mca/record/json.h"
#include "opal/analysis/hang/hang.h"
#include "opal/capture/make_record.h"
#include "opal/capture/outside.h"
#include "opal/capture/probes.h"
#include "opal/capture/survivors.h"
#include "opal/node/identity.h"
#include "opal/node/live_jobs.h"
#include "opal/node/safe/delivery.h"
#include "opal/render/gdb_text.h"
#include "opal/tools/command.h"
#include "opal/tools/show_view.h"
#include "opal/tools/streams.h"
#include "util/safe/helper_process.h"

namespace rankstack::tools {
namespace {

using namespace std::chrono_literals;
using record::Fate;

void gather_members(const node::LiveJob& job, const node::Identity& here, capture::Targets& targets,
                    safe::Deadline deadline) {
  const safe::Deadline patience = deadline.share(50, node::sampling_time + 500ms);
  node::Note question{node::Note::asks_for_samples};
  if (job.processes.size() == 1) question.only_pid = job.processes[0].pid;
  node::Survey survey(job.name, question, patience);
  while (survey.collect(patience)) {
  }
  capture::add_survivors(survey, here, targets, deadline.share(50));
  // A launcher may let a job run on without one of its ranks.
  for (const node::RollEntry& entry : survey.others) {
    if (record::is_failure(entry.fate) || entry.fate == Fate::terminated)
      targets.emplace_back(capture::caller_for(entry, here));
  }
}

capture::Targets gather(const node::LiveJob& job, safe::Deadline deadline) {
  node::Identity here{};
  node::read_identity(here, node::Moment::process_start);
  safe::Text(here.job) << job.name;
  here.size = job.size;

  capture::Targets targets;
  if (std::ranges::any_of(job.processes, &node::LiveProcess::is_member)) gather_members(job, here, targets, deadline);
  const bool has_heard_keeper = !targets.empty();
  std::vector<capture::Outsider> outsiders;
  for (const node::LiveProcess& process : job.processes) {
    if (process.is_member && has_heard_keeper) continue;
    // A rank that has been through MPI_Finalize is no longer a member, and may still be running.
    targets.remove_if([&](const capture::Target& target) { return target.request.pid == process.pid; });
    const node::RollEntry entry{process.rank, process.pid, process.pid, 0, Fate::running};
    outsiders.push_back({process.pid, capture::caller_for(entry, here), process.has_agent});
  }
  capture::sample_from_outside(outsiders, targets, deadline.share(50));
  return targets;
}

// Calls `use` with the record, and with what a sink needs.
void take_snapshot(const Assignments& assignments, const node::LiveJob& job,
                   safe::FunctionRef<void(const record::Record&, const node::Request&, const mca::Parameters&)> use) {
  safe::raise_soft_limit(RLIMIT_NOFILE);
  const Setup setup(assignments);
  const mca::Parameters& parameters = setup.parameters;

  for (int look = 1;; ++look) {
    const auto deadline = safe::Deadline::after(std::chrono::seconds(parameters.integer(mca::declared::timeout)));
    show_progress("taking samples");
    capture::Targets targets = gather(job, deadline);
    const capture::Target& first = targets.front();
    if (targets.size() == 1 && first.threads.empty()) {
      throw std::runtime_error(fmt::format("cannot capture process {}: {}", first.request.pid,
                                           first.remark.empty() ? "it has ended" : first.remark));
    }
    show_progress("finding frames and lines");
    record::Record record =
        capture::unwind_into_record(targets, parameters, deadline, capture::Sources::Cache::updated);
    record.is_snapshot = true;
    if (look == 2 || !analysis::deserves_second_look(record)) {
      show_progress("running the probes");
      capture::add_findings(targets, parameters, deadline.share(50, 3s), record);
      return use(record, first.request, parameters);
    }
    show_progress("waiting to see whether the ranks move");
    safe::sleep_for(std::chrono::microseconds(analysis::settling_time_us));
  }
}

void save(const record::Record& record, const node::Request& request, const mca::Parameters& parameters,
          const std::string& folder) {
  std::error_code told_below;
  std::filesystem::create_directories(folder, told_below);
  const std::string base = std::filesystem::absolute(folder) / "snapshot";
  const std::string line = record::to_json_line(record);
  rankstack_delivery delivery = node::delivery_for(request, base.c_str(), line);
  const mca::Host sink(parameters, *parameters.registry().find("sink", "file"));
  if (const int error = sink.operations<rankstack_sink>().write_record(&sink, &delivery)) {
    throw std::system_error(error, std::generic_category(), fmt::format("cannot write {}", delivery.destination));
  }
}

}  // namespace

int snapshot(const Assignments& assignments, std::optional<int> pid, const ViewChoice& choice,
             const std::string& folder) {
  take_snapshot(assignments, node::find_live_job(pid),
                [&](const record::Record& record, const node::Request& request, const mca::Parameters& parameters) {
                  if (folder.empty()) return show_view({&record, 1}, choice);
                  save(record, request, parameters, folder);
                });
  return 0;
}

int gstack(int pid) {
  // mpirun names the process that it started, which may be the rank's script.
  node::LiveJob job = node::find_live_job(pid);
  std::erase_if(job.processes,
                [&](const node::LiveProcess& process) { return !node::descends_from(process.pid, pid); });
  if (job.processes.size() != 1) job.processes = {{pid}};
  take_snapshot(
      {{mca::declared::probe.declared.name, "none"}}, job,
      [](const record::Record& record, const node::Request& /*request*/, const mca::Parameters& /*parameters*/) {
        write_output(render::gdb_text(record, record.processes.front()));
      });
  return 0;
}

}  // namespace rankstack::tools
