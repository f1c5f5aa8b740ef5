// The agent's one thread, from MPI_Init to MPI_Finalize. It sleeps until the keeper asks for a sample, or the watchdog
// is due. Where ptrace is forbidden, only a thread of the process itself can read another without waking it.
#pragma once

namespace rankstack::agent {

// The lifeline must be open.
void start_attendant();
void stop_attendant();

}  // namespace rankstack::agent
