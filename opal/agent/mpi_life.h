// The agent's part in the life of an MPI rank. Each of these may be called more than once, as by both ways in.
#pragma once

namespace rankstack::agent {

// At the start of MPI_Init: no rank leaves that call before all have entered it, so by then the keeper knows them all.
void enter_mpi();
// At its end, when all of MPI's libraries are loaded.
void finish_entering_mpi();
// Once, after that: complains if the watchdog is wanted and has no calls to watch.
void check_watchdog();

// At the start of MPI_Finalize, and at its end.
void begin_leaving_mpi();
void leave_mpi();

// Before MPI tears the job down.
void note_abort(int code, bool is_fatal_error);

// What the program's _exit becomes.
[[noreturn]] void exit_now(int status);

}  // namespace rankstack::agent
