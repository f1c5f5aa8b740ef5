// Stands in front of libstdc++'s __cxa_throw, to note where each exception is thrown. A rethrow does not come this way.
#pragma once

namespace rankstack::agent {

// Looks up the function behind the agent's own, if the program has one from its start.
void find_next_throw();

}  // namespace rankstack::agent
