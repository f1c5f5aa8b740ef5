// Takes a request to the node's reporter. The first rank to fail starts one, and the others find it at an
// abstract socket, which vanishes with it. All of this runs in a helper process, since it closes descriptors and
// may exec.
#pragma once

#include <array>
#include <cstdint>

#include "opal/node/safe/request.h"

namespace rankstack::node {

inline constexpr const char* reporter_in_libdir = "rankstack/rankstack-reporter";

// What a reporter is started with, kept from start-up: by the time of a crash, the program may have cleared its
// environment.
struct ReporterEnvironment {
  std::array<const char*, 160> variables;  // ends with a null
  std::array<char, 96 << 10> text;
  uint64_t settings_hash;  // only ranks with the same settings share a reporter
};

struct Errand {
  const Request& request;
  const ReporterEnvironment& environment;
  const char* task;  // the asking thread's folder in /proc
  int stdout_fd = 1;
  int other_threads_fd = -1;  // a sample of them, if they have not been stopped
  int error = 0;              // set if no reporter could be started
};

// Returns, or ends the helper, once the reporter has finished.
void take_to_reporter(Errand& errand);

// Becomes a program that leaves a keeper behind, or returns.
void exec_keeper(const ReporterEnvironment& environment, int listener);

// Becomes a reporter that checks the settings, or returns.
void exec_settings_check(const ReporterEnvironment& environment);

// Closes all descriptors but 1, 2 and `kept`, so that a process that had used them all up can open some again.
void free_descriptors(int kept = -1);

// Closes 1 and 2 as well, and puts /dev/null in their place.
void keep_only(int kept);

}  // namespace rankstack::node
