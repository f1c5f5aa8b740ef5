// Puts the agent in front of the program's calls that start a thread, set a signal's action or exit at once. Preloaded
// or linked, it is there by the symbols that it exports.
#pragma once

namespace rankstack::agent {

// Looks up the functions behind the agent's own, unless the plug-in has given them.
void find_next_functions();

// For an agent that the plug-in loaded, too late for its symbols to count.
void interpose_late();

// The function of MPI, or of the next tool in front of it, that a call from `caller` would reach without the agent.
// Null if there is none.
void* find_in_mpi(const char* name, const void* caller);

}  // namespace rankstack::agent
