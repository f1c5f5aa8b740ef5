#include "opal/capture/probes.h"

#include "mca/base/selection.h"
#include "mca/host/host.h"
#include "mca/probe/probe.h"
#include "mca/record/json.h"
#include "util/process/isolated.h"

namespace rankstack::capture {
namespace {

// Empty if the probe is not available here.
std::vector<record::Findings> inspect_all(const mca::Host& host, const Victims& victims) {
  std::vector<record::Findings> all;
  if (!host.query().empty()) return all;
  for (const Victim& victim : victims) {
    mca::FindingsCollector collector;
    const mca::Subject subject = victim.subject();
    host.operations<rankstack_probe>().inspect(&host, &subject, &collector);
    all.push_back(std::move(collector.findings));
  }
  return all;
}

}  // namespace

void run_probes(Victims& victims, const mca::Parameters& parameters, safe::Deadline deadline) {
  const mca::Selection selection(parameters.text(mca::declared::probe));
  std::vector<std::string> names;
  std::vector<process::Task> tasks;
  for (const mca::Component& component : parameters.registry().of("probe")) {
    if (!selection.includes(component.name())) continue;
    names.emplace_back(component.name());
    tasks.emplace_back([&] { return record::pack(inspect_all(mca::Host(parameters, component), victims)); });
  }

  const std::vector<process::TaskResult> results = process::run_isolated(tasks, deadline);
  for (size_t probe = 0; probe < results.size(); ++probe) {
    const auto& [output, failure] = results[probe];
    const std::vector<record::Findings> findings =
        failure.empty() ? record::unpack_findings(output)
                        : std::vector(victims.size(), record::Findings{{"the probe " + failure}, {}});
    for (size_t index = 0; index < findings.size(); ++index) {
      victims.at(index).probes.push_back({names[probe], findings[index]});
    }
  }
}

}  // namespace rankstack::capture
