// The agent half of a probe, which deals with a rank's variables as it starts. It needs libc only.
#pragma once

#include "mca/base/parameters.h"
#include "mca/base/selection.h"
#include "util/safe/strings.h"

namespace rankstack::mca {

struct Preparation {
  // Sets some for the program's libraries. It may be null.
  void (*prepare)(const Parameters& parameters, const char* library_folder) = nullptr;
  // How the variables start that the reporter must get, so that the probe sees the node as those libraries do.
  std::span<const std::string_view> passed_on{};
};

// It may be called twice for one process.
inline void prepare_probes(const Parameters& parameters, const char* library_folder) {
  if (safe::equals_in_any_case(SinkChoice(parameters.text(declared::output)).name, "none")) return;
  const Selection selection(parameters.text(declared::probe));
  for (const Component& probe : parameters.registry().of("probe")) {
    if (probe.agent_half == nullptr || !selection.includes(probe.name())) continue;
    const auto prepare = static_cast<const Preparation*>(probe.agent_half->operations)->prepare;
    if (prepare != nullptr) prepare(parameters, library_folder);
  }
}

// `variable` is NAME=VALUE.
inline bool is_wanted_by_probes(std::string_view variable, const Registry& registry) {
  const auto starts = [&](std::string_view start) { return variable.starts_with(start); };
  // The first is for devices.h.
  return starts("SYSFS_PATH=") || std::ranges::any_of(registry.of("probe"), [&](const Component& probe) {
           return probe.agent_half != nullptr &&
                  std::ranges::any_of(static_cast<const Preparation*>(probe.agent_half->operations)->passed_on, starts);
         });
}

}  // namespace rankstack::mca
