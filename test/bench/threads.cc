// threads [spin]: has 64 threads that wait, or with an argument 63 and one that spins. For each line of its input it
// prints the longest time, in microseconds, for which the spinning thread has been held since the line before.
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <iostream>
#include <string>
#include <thread>

using Clock = std::chrono::steady_clock;

int main(int argc, char** /*argv*/) {
  std::mutex mutex;
  std::condition_variable never;
  std::atomic<Clock::duration> longest{};
  const bool has_spinner = argc > 1;
  for (int count = has_spinner ? 2 : 1; count < 64; ++count) {
    std::thread([&, count] {
      std::unique_lock lock(mutex, std::defer_lock);
      if (count % 2 == 0) std::this_thread::sleep_for(std::chrono::hours(1));
      lock.lock();
      never.wait(lock, [] { return false; });
    }).detach();
  }
  std::thread([&] {
    for (auto before = Clock::now(); has_spinner;) {
      const auto now = Clock::now();
      if (now - before > longest.load()) longest = now - before;
      before = now;
    }
  }).detach();
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << std::chrono::duration<double, std::micro>(longest.exchange({})).count() << '\n' << std::flush;
  }
  _exit(0);
}
