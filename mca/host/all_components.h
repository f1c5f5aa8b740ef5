// The registry of the reporter and the command: the built-in components, and those on the component path.
#pragma once

#include "mca/base/complain.h"
#include "mca/base/registry.h"
#include "mca/base/settings.h"
#include "util/safe/deadline.h"

namespace rankstack::mca {

// How long a healthy job or a command waits for them.
inline constexpr std::chrono::seconds loading_time{3};

// Each file is tried in another process first, and skipped if loading it crashes or outlasts the deadline.
Registry load_all_components(const Settings& settings, safe::Deadline deadline, Complain complain);

}  // namespace rankstack::mca
