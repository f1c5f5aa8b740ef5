#include "opal/capture/probes.h"

#include "mca/base/selection.h"
#include "mca/host/host.h"
#include "mca/probe/probe.h"
#include "mca/record/json.h"
#include "util/process/isolated.h"

namespace rankstack::capture {
namespace {

// Empty if the probe is not available here.
std::vector<record::Findings> inspect_all(const mca::Host& host, const Targets& targets) {
  std::vector<record::Findings> all;
  if (!host.query().empty()) return all;
  for (const Target& target : targets) {
    mca::FindingsCollector collector;
    const mca::Subject subject = target.subject();
    host.operations<rankstack_probe>().inspect(&host, &subject, &collector);
    all.push_back(std::move(collector.findings));
  }
  return all;
}

}  // namespace

void run_probes(Targets& targets, const mca::Parameters& parameters, safe::Deadline deadline) {
  const mca::Selection selection(parameters.text(mca::declared::probe));
  std::vector<std::string> names;
  std::vector<process::Task> tasks;
  for (const mca::Component& component : parameters.registry().of("probe")) {
    if (!selection.includes(component.name())) continue;
    names.emplace_back(component.name());
    tasks.emplace_back([&] { return record::pack(inspect_all(mca::Host(parameters, component), targets)); });
  }

  const std::vector<process::TaskResult> results = process::run_isolated(tasks, deadline);
  for (size_t probe = 0; probe < results.size(); ++probe) {
    const auto& [output, failure] = results[probe];
    const std::vector<record::Findings> findings =
        failure.empty() ? record::unpack_findings(output)
                        : std::vector(targets.size(), record::Findings{{"the probe " + failure}, {}});
    auto next = findings.begin();
    for (auto target = targets.begin(); target != targets.end() && next != findings.end(); ++target) {
      target->probes.push_back({names[probe], *next++});
    }
  }
}

}  // namespace rankstack::capture
