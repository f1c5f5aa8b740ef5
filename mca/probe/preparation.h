// The agent half of a probe, which sets variables for the program's libraries as a rank starts. It needs libc only.
#pragma once

#include "mca/base/parameters.h"
#include "mca/base/selection.h"
#include "util/safe/strings.h"

namespace rankstack::mca {

struct Preparation {
  void (*prepare)(const Parameters& parameters, const char* library_folder);
};

// It may be called twice for one process.
inline void prepare_probes(const Parameters& parameters, const char* library_folder) {
  if (safe::equals_in_any_case(SinkChoice(parameters.text(declared::output)).name, "none")) return;
  const Selection selection(parameters.text(declared::probe));
  for (const Component& probe : parameters.registry().of("probe")) {
    if (probe.agent_half == nullptr || !selection.includes(probe.name())) continue;
    static_cast<const Preparation*>(probe.agent_half->operations)->prepare(parameters, library_folder);
  }
}

}  // namespace rankstack::mca
