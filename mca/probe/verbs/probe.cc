// Reads the fabric, and has it told of as the occasion asks.
#include "mca/probe/probe.h"

#include "mca/probe/devices.h"
#include "mca/probe/verbs/changes.h"
#include "mca/probe/verbs/health.h"
#include "mca/probe/verbs/library.h"
#include "mca/probe/verbs/manifest.h"
#include "mca/probe/verbs/users.h"
#include "util/process/proc_files.h"

namespace rankstack::mca::probe_verbs {
namespace {

void inspect_node(const rankstack_host* host, Scene& scene) {
  const std::string_view ignored = host->parameter(host, ignore.name);
  Fabric fabric = read_fabric(ignored);
  if (scene.occasion != Occasion::job_begins) try_devices(fabric);
  note_facts(fabric, scene.findings.facts);

  if (scene.occasion == Occasion::health_check) {
    tell_of_health(fabric, scene.findings);
    if (!fabric.devices.empty()) tell_of_locked_memory(scene.members.front());
  } else if (scene.occasion == Occasion::report) {
    const std::vector<Port> before = recall_ports(scene.baseline, ignored);
    tell_of_users(fabric, before, tell_of_changes(before, fabric.ports, scene.findings), scene);
    for (const auto& [name, fact] : scene.baseline) {
      const auto now = scene.findings.facts.find(name);
      if (now == scene.findings.facts.end() || now->second != fact) scene.findings.facts["before/" + name] = fact;
    }
    scene.findings.facts["has_baseline"] = uint64_t{!scene.baseline.empty()};
  }
}

bool wants_baseline() { return !process::names_in(sysfs_class("infiniband")).empty(); }

const char* query(const rankstack_host* /*host*/) { return library_problem(); }

constexpr Probe operations{{}, inspect_node, wants_baseline};

}  // namespace

extern const rankstack_component reporter_half{RANKSTACK_COMPONENT_VERSION, &manifest, query, &operations};

}  // namespace rankstack::mca::probe_verbs
