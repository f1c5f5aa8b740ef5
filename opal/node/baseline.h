// The node's baseline: what the probes saw as the job began. It is taken once, by a process that no rank waits for,
// which then sleeps with it in memory for as long as any of those who have asked for it lives. No rank holds anything
// of it.
#pragma once

#include <functional>
#include <string>

#include "util/safe/io.h"

namespace rankstack::node {

// Has the job's baseline kept while this process lives, through any exec. If nobody on the node has begun on it, `take`
// runs in a process of its own, which then becomes `reporter`, the program.
void want_baseline(std::string_view job, const std::function<std::string()>& take, const std::string& reporter);

// That program's part.
void hold_baseline(safe::ScopedFd listener, safe::ScopedFd baseline);

// Empty if there is none.
std::string fetch_baseline(std::string_view job, safe::Deadline deadline);

}  // namespace rankstack::node
