#include "opal/capture/probes.h"

#include <unistd.h>

#include <functional>

#include "mca/base/built_in.h"
#include "mca/base/selection.h"
#include "mca/host/host.h"
#include "mca/record/json.h"
#include "opal/node/baseline.h"
#include "util/process/isolated.h"

namespace rankstack::capture {
namespace {

using namespace std::chrono_literals;
using mca::Occasion;
using Probes = std::vector<const mca::Component*>;

const mca::Probe* built_in(const mca::Component& component) {
  const bool is_there = component.path == nullptr && component.reporter_half != nullptr;
  return is_there ? static_cast<const mca::Probe*>(component.reporter_half->operations) : nullptr;
}

Probes selected(const mca::Parameters& parameters) {
  const mca::Selection selection(parameters.text(mca::declared::probe));
  Probes probes;
  for (const mca::Component& component : parameters.registry().of("probe")) {
    if (selection.includes(component.name())) probes.push_back(&component);
  }
  return probes;
}

bool wants_baseline(const mca::Component* component) {
  const mca::Probe* probe = built_in(*component);
  return probe != nullptr && probe->wants_baseline != nullptr && probe->wants_baseline();
}

record::Probed inspect(const mca::Component& component, const mca::Parameters& parameters, mca::Scene& scene) {
  const mca::Host host(parameters, component);
  // A baseline is taken before any library is loaded, since the job is already under way.
  record::Probed probed{.unavailable = scene.occasion == Occasion::job_begins ? "" : host.query()};
  if (!probed.unavailable.empty()) return probed;

  for (const mca::Member& member : scene.members) probed.causes.push_back(member.cause);
  const mca::Probe* probe = built_in(component);
  if (probe != nullptr && probe->inspect_node != nullptr) probe->inspect_node(&host, scene);
  const auto inspect_process = host.operations<rankstack_probe>().inspect;
  for (mca::Member& member : scene.members) {
    mca::FindingsCollector collector(member.findings);
    if (inspect_process != nullptr && member.has_failed) inspect_process(&host, &member.subject, &collector);
    std::string& cause = probed.causes[probed.processes.size()];
    cause = member.cause != cause ? member.cause : "";
    probed.processes.push_back(std::move(member.findings));
  }
  probed.node = std::move(scene.findings);
  return probed;
}

// `set_scene` runs in the probe's process.
std::vector<record::Probed> run(const Probes& probes, const mca::Parameters& parameters, Occasion occasion,
                                safe::FunctionRef<void(const mca::Component&, mca::Scene&)> set_scene,
                                safe::Deadline deadline) {
  std::vector<process::Task> tasks;
  for (const mca::Component* component : probes) {
    tasks.emplace_back([&, component] {
      mca::Scene scene{occasion, deadline};
      set_scene(*component, scene);
      return record::pack(inspect(*component, parameters, scene));
    });
  }
  std::vector<record::Probed> results;
  for (const auto& [output, failure] : process::run_isolated(tasks, deadline, process::Streams::dropped)) {
    results.push_back(failure.empty() ? record::unpack_probed(output) : record::Probed());
    if (!failure.empty()) results.back().node.say("the probe " + failure, occasion == Occasion::health_check);
  }
  return results;
}

mca::Member member_for(const Target& target, const record::Process& process) {
  mca::Member member{.subject = target.subject(),
                     .has_failed = target.is_held(),
                     .started_us = process.started_us,
                     .address = process.event.signal.address,
                     .cause = process.cause};
  if (!member.has_failed) return member;
  // An exception has left the library that threw it.
  for (const RawStack* stack : {&target.thrown_from, &target.threads.front().stack}) {
    for (const mca::RawFrame& frame : stack->frames) member.code.push_back(frame.lookup_address());
  }
  return member;
}

}  // namespace

void begin_baseline(std::string_view job, const mca::Settings& settings, const std::string& reporter) {
  const mca::Registry registry = mca::reporter_registry();
  const mca::Parameters parameters(settings, registry);
  Probes probes = selected(parameters);
  std::erase_if(probes, std::not_fn(wants_baseline));
  const auto take = [&] {
    const auto results = run(
        probes, parameters, Occasion::job_begins, [](const auto& /*probe*/, auto& /*scene*/) {},
        safe::Deadline::after(10s));
    record::Baseline baseline;
    for (size_t index = 0; index < probes.size(); ++index) baseline.emplace(probes[index]->name(), results[index].node);
    return record::pack(baseline);
  };
  if (!probes.empty()) node::want_baseline(job, take, reporter);
}

void add_findings(const Targets& targets, const mca::Parameters& parameters, safe::Deadline deadline,
                  record::Record& record) {
  const auto set_scene = [&](const mca::Component& component, mca::Scene& scene) {
    for (const Target& target : targets)
      scene.members.push_back(member_for(target, record.processes[scene.members.size()]));
    const mca::Probe* probe = built_in(component);
    if (probe == nullptr || probe->wants_baseline == nullptr) return;
    const std::string bytes = node::fetch_baseline(record.job, deadline.share(40));
    if (!bytes.empty()) scene.baseline = record::unpack_baseline(bytes)[std::string(component.name())].facts;
  };
  Probes probes = selected(parameters);
  if (std::ranges::none_of(targets, &Target::is_held)) {
    std::erase_if(probes, [](const mca::Component* each) {
      return built_in(*each) == nullptr || built_in(*each)->inspect_node == nullptr;
    });
  }

  auto component = probes.begin();
  for (record::Probed& probed : run(probes, parameters, Occasion::report, set_scene, deadline)) {
    const std::string name((*component++)->name());
    if (!probed.node.is_empty()) record.probes.push_back({name, std::move(probed.node)});
    auto target = targets.begin();
    for (size_t index = 0; index < probed.processes.size(); ++index, ++target) {
      if (!probed.causes[index].empty()) record.processes[index].cause = probed.causes[index];
      // The facts of every rank would make a large job's records slow to read.
      record::Findings& findings = probed.processes[index];
      if (target->is_held() ? findings.is_empty() : findings.lines.empty()) continue;
      record.processes[index].probes.push_back({name, std::move(findings)});
    }
  }
}

std::vector<CheckResult> check_health(const mca::Parameters& parameters, safe::Deadline deadline) {
  const safe::ScopedFd task = safe::open_file("/proc/thread-self", O_PATH);
  const process::AddressSpace space(safe::open_at(task.get(), "mem"), safe::open_at(task.get(), "maps").get(),
                                    safe::open_at(task.get(), "exe", O_PATH));
  const mca::Subject self({.rank = -1, .pid = getpid(), .proc_fd = task.get()}, space);
  const auto set_scene = [&](const auto& /*probe*/, mca::Scene& scene) { scene.members.push_back({self, true}); };

  const Probes probes = selected(parameters);
  std::vector<CheckResult> results;
  for (record::Probed& probed : run(probes, parameters, Occasion::health_check, set_scene, deadline)) {
    for (const record::Findings& own : probed.processes) {
      std::ranges::copy(own.lines, std::back_inserter(probed.node.lines));
      for (const auto& [name, fact] : own.facts) probed.node.facts["process/" + name] = fact;
    }
    results.push_back({{std::string(probes[results.size()]->name()), std::move(probed.node)}, probed.unavailable});
  }
  return results;
}

}  // namespace rankstack::capture
