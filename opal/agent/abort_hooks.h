// Hears of aborts that MPI starts by itself, by rebinding an import slot that no successful call passes through.
#pragma once

namespace rankstack::agent {

// Reaches the MPI libraries that are loaded now.
void hook_aborts();

}  // namespace rankstack::agent
