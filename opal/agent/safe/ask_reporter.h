// What a thread gathers about itself before its request goes to the reporter or the keeper.
#pragma once

#include <ucontext.h>

#include <array>

#include "opal/agent/safe/config.h"
#include "opal/agent/safe/stop_threads.h"
#include "util/safe/io.h"
#include "util/safe/text.h"

namespace rankstack::agent {

// For an event that happens now.
inline node::Request request_about(record::Event event) {
  event.time_us = safe::time_of_day_us();
  node::Request request{.identity = config.identity, .pid = safe::process_id(), .event = event};
  // At once, since one such as kill(1) has nothing more to do.
  if (const auto& sender = event.signal.sender) {
    const safe::ScopedFd name = safe::open_file(safe::FixedText<32>("/proc/", sender->pid, "/comm").c_str());
    safe::sys(SYS_read, name.get(), request.sender_name.data(), request.sender_name.size() - 1);
  }
  return request;
}

// For a thread that is held until there is an answer.
inline node::Request request_from(const ucontext_t& context, const record::Event& event, node::Answer& answer) {
  node::Request request = request_about(event);
  request.thread = state_of_this_thread(safe::cpu::registers_of(context.uc_mcontext));
  request.answer = &answer;
  return request;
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
