// Reads a rank's books of MPI calls into the form of the record.
#pragma once

#include "opal/capture/target.h"

namespace rankstack::capture {

// The target's stacks must have been found. Nothing unless its calls are tracked, and it has sent them or is still.
std::optional<record::Mpi> read_calls(const Target& target);

// Keeps a record from growing with the square of the job, where all ranks talk to all. One that serves many keeps them.
void limit_traffic(std::span<record::Process> processes);

}  // namespace rankstack::capture
