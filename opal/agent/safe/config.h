// All that the agent needs at a crash, copied at start-up into memory that a corrupt heap does not reach.
#pragma once

#include <rankstack/component.h>

#include <array>

#include "opal/agent/safe/giving_way.h"
#include "opal/node/safe/courier.h"
#include "opal/node/safe/request.h"

namespace rankstack::agent {

enum class CorePolicy : uint8_t { all, distinct, none };

struct Config {
  bool is_on;
  bool reports_something;
  bool captures_peers;
  bool tracks_calls;
  bool is_linked_to_mpi;
  bool unwinds_from_outside;
  node::Identity identity;
  safe::Duration timeout;
  safe::Duration hang_timeout;  // 0 without a watchdog
  long abort_delay;
  CorePolicy core;
  std::array<bool, yielding_libraries.size()> library_keeps_handler;
  // The selected in-process unwinders that are ready, by priority; the rest are null.
  std::array<const rankstack_component*, 4> unwinders;
  // For a report without the reporter: stderr, if the user's sink exists only there.
  const rankstack_component* sink;
  std::array<char, 4096> sink_argument;
  node::ReporterEnvironment reporter;
};

// Zero until start-up, so the pages that are not used cost nothing.
inline Config config;

}  // namespace rankstack::agent
