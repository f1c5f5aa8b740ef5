// Learns the rank, the job and the host from what the launcher put in the environment. It needs libc only.
#pragma once

#include <string_view>

#include "opal/node/safe/request.h"
#include "util/safe/function_ref.h"

namespace rankstack::node {

// `rankstack run` sets this to the rank for which it has read and checked the settings.
inline constexpr const char* run_variable = "RANKSTACK_RUN";

// The pid of the process that `rankstack run` became.
inline constexpr const char* program_variable = "RANKSTACK_PID";

// "PID:HAS-MPI:RANK:JOB" of the process that takes itself for the rank. `rankstack run` makes the variable, and the
// agent fills it in.
inline constexpr const char* standing_variable = "RANKSTACK_RANK";

// The job whose baseline `rankstack run` has asked for. Without a launcher, each process that the program starts is a
// job of its own.
inline constexpr const char* baseline_variable = "RANKSTACK_BASELINE";

// When the identity is read: by MPI_Init, the program may have changed its folder.
enum class Moment : uint8_t { process_start, later };

void read_identity(Identity& identity, Moment moment);

using Variables = safe::FunctionRef<std::string_view(const char* name)>;

// Only the rank, the sizes and the job, of any process whose pid is set. `proxy` is Hydra's on this node, or 0.
void read_job(Identity& identity, Variables variable, int proxy, int parent);

// For a preloaded agent: finds the process's standing, and leaves word in the environment for those it starts.
void take_standing(Identity& identity, bool is_linked_to_mpi);

// Whether this process is the one of its job that prints what concerns them all.
inline bool speaks_for_job(const Identity& identity) { return identity.rank <= 0; }

}  // namespace rankstack::node
