// Finds the crash behind an abort or an exit that the program's own signal handler has made, as PETSc's and AMReX's do.
#pragma once

#include "opal/capture/target.h"

namespace rankstack::capture {

// Makes the target a crash, with the stack and registers of that moment, if the signal is certain. It has been unwound.
void uncover_handled_fault(Target& target);

}  // namespace rankstack::capture
