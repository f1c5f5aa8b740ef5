// What has happened to the ports since the job began.
#pragma once

#include <set>
#include <span>

#include "mca/probe/verbs/fabric.h"

namespace rankstack::mca::probe_verbs {

// A link that was lost or has slowed is a fault; counters that rose are not. Returns the keys of the ports whose state
// it has spoken of.
std::set<std::string> tell_of_changes(std::span<const Port> before, std::span<const Port> now,
                                      record::Findings& findings);

}  // namespace rankstack::mca::probe_verbs
