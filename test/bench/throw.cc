// Prints the nanoseconds that it takes to throw an exception and catch it, at best of many rounds.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <stdexcept>

[[gnu::noinline]] void fail() { throw std::runtime_error("expected"); }

int main() {
  constexpr int count = 10'000;
  std::chrono::duration<double, std::nano> best = std::chrono::hours(1);
  for (int round = 0; round < 50; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int index = 0; index < count; ++index) {
      try {
        fail();
      } catch (const std::exception&) {
        continue;
      }
    }
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  std::printf("%.0f\n", best.count() / count);
}
