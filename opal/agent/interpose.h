// Puts the agent in front of the program's calls that start a thread or set a signal's action. Preloaded or
// linked, it is there by the symbols that it exports.
#pragma once

namespace rankstack::agent {

// Looks up the functions behind the agent's own, unless the plug-in has given them.
void find_next_functions();

}  // namespace rankstack::agent
