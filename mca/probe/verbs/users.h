// What the fabric has to do with each process of the job.
#pragma once

#include <set>

#include "mca/probe/probe.h"
#include "mca/probe/verbs/fabric.h"

namespace rankstack::mca::probe_verbs {

// `before` is the baseline, and `told` has the keys of the ports whose state the node's own lines give.
void tell_of_users(const Fabric& fabric, std::span<const Port> before, const std::set<std::string>& told, Scene& scene);

// Says so if the process may lock too little memory.
void tell_of_locked_memory(Member& member);

}  // namespace rankstack::mca::probe_verbs
