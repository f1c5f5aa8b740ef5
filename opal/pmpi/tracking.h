// When calls are tracked: from the end of MPI_Init to the end of MPI_Finalize, in a rank whose MPI is known.
#pragma once

namespace rankstack::pmpi {

// Before MPI_Init, so that the keeper learns where the books are.
void prepare_tracking();
// After it.
void start_tracking();
void begin_finalizing();
void stop_tracking();

// Whether a thread that this one starts now is MPI's own, and so will make no call for the program.
bool starts_helper_thread();
// On such a thread.
void note_helper_thread();

// While one exists, this thread is in MPI_Init.
class Initializing {
 public:
  Initializing();
  Initializing(const Initializing&) = delete;
  Initializing& operator=(const Initializing&) = delete;
  ~Initializing();

  // Another tool's MPI_Init has called PMPI_Init.
  const bool is_nested;
};

}  // namespace rankstack::pmpi
