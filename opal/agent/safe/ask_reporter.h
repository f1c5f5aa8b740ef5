// What a thread gathers about itself before a helper takes its request to the reporter.
#pragma once

#include <ucontext.h>

#include <array>

#include "opal/agent/safe/config.h"
#include "opal/agent/safe/stop_threads.h"
#include "util/safe/io.h"

namespace rankstack::agent {

inline node::Request request_from(const ucontext_t& context, node::Purpose purpose, node::Answer& answer) {
  return {.purpose = purpose,
          .identity = config.identity,
          .pid = safe::process_id(),
          .thread = state_of_this_thread(safe::cpu::registers_of(context.uc_mcontext)),
          .answer = &answer};
}

using TaskFolder = std::array<char, 64>;

// /proc is asked, since it may be that of another pid namespace.
inline TaskFolder folder_of_this_thread() {
  constexpr std::string_view root = "/proc/";
  TaskFolder folder{"/proc/"};
  safe::sys(SYS_readlinkat, AT_FDCWD, "/proc/thread-self", &folder[root.size()], folder.size() - root.size() - 1);
  return folder;
}

}  // namespace rankstack::agent
