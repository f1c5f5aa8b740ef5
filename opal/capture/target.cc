#include "opal/capture/target.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "opal/node/safe/sample.h"

namespace rankstack::capture {

Target::Target(node::Caller caller)
    : call(std::move(caller)),
      request(*call.request),
      space(std::move(call.attachments[node::memory_fd]), call.attachments[node::maps_fd].get(),
            std::move(call.attachments[node::program_fd])) {
  if (is_held()) threads.push_back({request.thread, {}});
  if (request.stopped_threads != nullptr) add_stopped_threads();
  if (call.attachments[node::threads_fd]) add_sampled_threads();
  for (Thread& thread : threads) thread.state.name.back() = '\0';
  std::erase_if(threads, [](const Thread& thread) { return thread.state.name.data() == node::attendant_name; });
}

void Target::add_stopped_threads() {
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
  for (const node::ThreadState& state : states) {
    if (state.id != 0) threads.push_back({state, {}});
  }
  uncaptured_threads = std::max(expected + 1 - static_cast<int>(threads.size()), 0);
}

void Target::add_sampled_threads() {
  const safe::ScopedFd file = std::move(call.attachments[node::threads_fd]);
  const off_t size = std::max<off_t>(lseek(file.get(), 0, SEEK_END), 0);
  sample_ = safe::ScopedPages(size);
  std::span<const std::byte> rest = sample_.map_file(file.get(), size) ? sample_.bytes() : std::span<std::byte>();

  // A thread may have been caught twice. Ids wrap round, so the main thread's is not always the lowest.
  std::map<std::pair<bool, int>, std::pair<node::SampledThread, const std::byte*>> best;
  for (node::SampledThread entry{}; rest.size() >= sizeof entry; rest = rest.subspan(entry.stack_size)) {
    std::memcpy(&entry, rest.data(), sizeof entry);
    rest = rest.subspan(sizeof entry);
    if (entry.state.id == 0 || entry.stack_size > rest.size()) break;
    if (entry.how == node::Sampled::memory) space.add_copy(entry.stack_start, rest.first(entry.stack_size));
    if (entry.how == node::Sampled::glance && entry.stack_size == sizeof(pmpi::Glance)) {
      std::memcpy(&glance.emplace(), rest.data(), entry.stack_size);
    }
    if (entry.how < node::Sampled::missed) continue;
    auto& known = best[{entry.state.id != request.pid, entry.state.id}];
    if (entry.how > known.first.how) known = {entry, rest.data()};
  }
  for (const auto& [order, found] : best) {
    threads.push_back({found.first.state, {}});
    space.add_copy(found.first.stack_start, {found.second, found.first.stack_size});
  }
  if (!is_held()) space.trust_only_copies();
}

mca::Subject Target::subject() const {
  return {{.rank = request.is_child ? -1 : request.identity.rank,
           .pid = request.pid,
           .signal = request.event.signal.number,
           .proc_fd = call.attachments[node::task_fd].get()},
          space};
}

std::optional<mcontext_t> Target::signal_context() const {
  mcontext_t context{};
  const bool is_read = request.context != 0 && space.read(request.context + offsetof(ucontext_t, uc_mcontext), context);
  return is_read ? std::optional(context) : std::nullopt;
}

void Target::answer(const node::Answer& answer) const {
  space.write(reinterpret_cast<uint64_t>(request.answer), &answer, sizeof answer);
}

std::vector<Target*> pointers_to(Targets& targets) {
  std::vector<Target*> pointers;
  for (Target& target : targets) pointers.push_back(&target);
  return pointers;
}

}  // namespace rankstack::capture
