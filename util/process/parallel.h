// Spreads work over the processors that this process may use.
#pragma once

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <future>
#include <vector>

namespace rankstack::process {

inline int usable_processors() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
}

inline size_t thread_count() { return std::clamp(usable_processors(), 1, 8); }

// Calls `work` with each index below `count`, the lowest first, and passes on what it throws. With `is_worth_threads`
// false, or where no thread can be started, all runs on the caller's.
inline void parallel_for(size_t count, bool is_worth_threads, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  const auto take_turns = [&] {
    for (size_t index = 0; (index = next++) < count;) work(index);
  };
  std::vector<std::future<void>> helpers(is_worth_threads && count > 1 ? std::min(count, thread_count()) - 1 : 0);
  for (auto& helper : helpers) helper = std::async(std::launch::async | std::launch::deferred, take_turns);
  take_turns();
  for (auto& helper : helpers) helper.get();
}

}  // namespace rankstack::process
