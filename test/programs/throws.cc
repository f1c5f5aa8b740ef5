// A healthy program that throws and catches: before main, on many threads at once, and at the very top of a fiber's
// stack, above which nothing may be read.
#include <sys/mman.h>
#include <ucontext.h>

#include <atomic>
#include <cstdio>
#include <stdexcept>
#include <thread>
#include <vector>

std::atomic<int> caught;

void throw_and_catch() {
  try {
    throw std::runtime_error("expected");
  } catch (const std::exception&) {
    ++caught;
  }
}

const bool has_thrown_early = (throw_and_catch(), true);

int main() {
  std::vector<std::thread> threads(80);
  for (std::thread& thread : threads) {
    thread = std::thread([] {
      for (int count = 0; count < 100; ++count) throw_and_catch();
    });
  }
  for (std::thread& thread : threads) thread.join();

  constexpr size_t size = 256 << 10;
  auto* stack =
      static_cast<char*>(mmap(nullptr, size + 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(stack + size, 4096, PROT_NONE);
  ucontext_t home;
  ucontext_t fiber;
  getcontext(&fiber);
  fiber.uc_stack = {stack, 0, size};
  fiber.uc_link = &home;
  makecontext(&fiber, throw_and_catch, 0);
  swapcontext(&home, &fiber);
  std::printf("caught %d\n", caught.load());
  return has_thrown_early ? 0 : 1;
}
