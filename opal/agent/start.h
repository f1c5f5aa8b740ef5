// Turns the agent on. It may be started more than once and in more than one way; there is still one report.
#pragma once

#include <cstdint>

namespace rankstack::agent {

enum class Way : uint8_t { preloaded, plugin, program };
enum class Started : uint8_t { yes, disabled, bad_signals };

// Only the program itself gets bad_signals; in the other ways a bad list falls to the default. `override_file` is
// where Open MPI has that file, if it is known.
Started start(Way way, const char* override_file = nullptr);

// Takes back the signals that a library has claimed since, behind the agent's back.
void retake_signals();

}  // namespace rankstack::agent
