#include "opal/capture/victim.h"

#include <algorithm>

namespace rankstack::capture {

Victim::Victim(node::Caller caller)
    : call(std::move(caller)),
      request(*call.request),
      space(std::move(call.attachments[node::memory_fd]), call.attachments[node::maps_fd].get(),
            std::move(call.attachments[node::program_fd])),
      threads{{request.thread, {}}} {
  using node::StoppedThreads;
  const auto table = reinterpret_cast<uint64_t>(request.stopped_threads);
  int expected = 0;
  int count = 0;
  if (!space.read(table + offsetof(StoppedThreads, expected), expected) ||
      !space.read(table + offsetof(StoppedThreads, count), count)) {
    return;
  }
  std::vector<node::ThreadState> states(std::clamp(count, 0, StoppedThreads::capacity));
  space.read(table + offsetof(StoppedThreads, threads), states.data(), states.size() * sizeof(node::ThreadState));
  std::ranges::sort(states, {}, &node::ThreadState::id);
  for (node::ThreadState& state : states) {
    state.name.back() = '\0';
    if (state.id != 0) threads.push_back({state, {}});
  }
  uncaptured_threads = std::max(expected + 1 - static_cast<int>(threads.size()), 0);
}

mca::Subject Victim::subject() const {
  return {{.rank = request.is_child ? -1 : request.identity.rank,
           .pid = request.pid,
           .signal = request.signal.si_signo,
           .proc_fd = call.attachments[node::task_fd].get()},
          space};
}

void Victim::answer(const node::Answer& answer) const {
  space.write(reinterpret_cast<uint64_t>(request.answer), &answer, sizeof answer);
}

}  // namespace rankstack::capture
