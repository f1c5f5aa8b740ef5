// The whole fabric in words, and its faults by the rules of a health check, which has no baseline.
#pragma once

#include "mca/probe/verbs/fabric.h"

namespace rankstack::mca::probe_verbs {

void tell_of_health(const Fabric& fabric, record::Findings& findings);

}  // namespace rankstack::mca::probe_verbs
