// What only libibverbs can tell: whether a program could open each device, and each port's MTU.
#pragma once

#include "mca/probe/verbs/fabric.h"

namespace rankstack::mca::probe_verbs {

// Why the library cannot be loaded, or null.
const char* library_problem();

// Opens each device for a moment, in a context of its own.
void try_devices(Fabric& fabric);

}  // namespace rankstack::mca::probe_verbs
