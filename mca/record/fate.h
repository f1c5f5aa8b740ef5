// What happened to a process. The agent uses this part of the record too.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace rankstack::record {

enum class Fate : uint8_t {
  crash,
  abort,       // MPI_Abort, or a fatal MPI error
  exited,      // without MPI_Finalize
  lost,        // it vanished without a word
  terminated,  // told from outside to end
  killed,      // it vanished too, but only after something else had gone wrong
  running,
  stopped,       // as by SIGSTOP
  unresponsive,  // alive, but it could not be captured
  finished,      // it had been through MPI_Finalize
};

inline constexpr std::array<std::string_view, 10> fate_names{
    "crash", "abort", "exited", "lost", "terminated", "killed", "running", "stopped", "unresponsive", "finished"};

inline std::string_view name_of(Fate fate) { return fate_names[static_cast<size_t>(fate)]; }

// Whether the process did it itself, and so has a thread that is to blame.
inline bool is_own_doing(Fate fate) { return fate == Fate::crash || fate == Fate::abort || fate == Fate::exited; }

inline bool is_failure(Fate fate) { return is_own_doing(fate) || fate == Fate::lost; }

}  // namespace rankstack::record
