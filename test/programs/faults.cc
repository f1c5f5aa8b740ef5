// Each kind of fault, in ordinary surroundings.
#include <sys/mman.h>

#include <array>
#include <cassert>
#include <cfenv>
#include <csignal>
#include <cstring>
#include <stdexcept>

#include "cases.h"
#include "processor.h"

CASE(null_write) { *nowhere = 1; }  // @null_write

CASE(write_to_0x1234) { *reinterpret_cast<volatile int*>(sink + 0x1234L) = 1; }  // @write_to_0x1234

// clang-format off
[[gnu::noinline]] int recurse(int depth) { volatile char pad[64]; pad[0] = 0; return sink < 0 ? 0 : recurse(depth + 1) + pad[0]; }  // @recurse
[[gnu::noinline]] int pong(int depth);
[[gnu::noinline]] int ping(int depth) { volatile int pad = 0; return sink < 0 ? 0 : pong(depth + 1) + pad; } int pong(int depth) { volatile int pad = 0; return ping(depth + 1) + pad; }  // @ping_pong
[[gnu::noinline]] void fill_huge_frame() { volatile char frame[64 << 20]; frame[0] = 1; sink = frame[0]; }  // @huge
// clang-format on

CASE(overflow_main) { sink = recurse(0); }  // @overflow_main

CASE(overflow_mutual) { sink = ping(0); }  // @overflow_mutual

CASE(overflow_thread) {
  std::thread([] { sink = recurse(0); }).join();  // @overflow_thread
}

extern "C" int omp_get_thread_num();

CASE(overflow_openmp) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) sink = recurse(0);  // @overflow_openmp
}

CASE(overflow_in_handler) {
  struct sigaction action{};
  action.sa_handler = [](int) { sink = recurse(0); };  // @overflow_in_handler
  action.sa_flags = SA_ONSTACK;
  sigaction(SIGUSR2, &action, nullptr);
  std::raise(SIGUSR2);
}

CASE(huge_frame) {
  fill_huge_frame();  // @huge_frame
  sink = 0;
}

CASE(null_call) {
  void (*volatile function)() = nullptr;
  function();  // @null_call
  sink = 0;
}

CASE(wild_call) {
  void (*volatile function)() = reinterpret_cast<void (*)()>(0xdead0000);
  function();  // @wild_call
  sink = 0;
}

CASE(in_libc) { sink = static_cast<int>(std::strlen(reinterpret_cast<char*>(nowhere))); }  // @in_libc

#ifdef WITH_MPI
CASE(in_libmpi) { sink = MPI_Comm_rank(MPI_COMM_WORLD, nowhere + 2); }  // @in_libmpi
#endif

CASE(in_callback) {
  std::array cells{2, 1};
  const auto compare = [](const void*, const void*) { return *nowhere; };  // @in_callback
  std::qsort(cells.data(), cells.size(), sizeof(int), compare);            // @sort
  sink = cells[0];
}

CASE(in_own_handler) {
  std::signal(SIGUSR1, [](int) { *nowhere = 1; });  // @in_own_handler
  sink = std::raise(SIGUSR1);                       // @interrupted
}

CASE(in_generated_code) {
  void* page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::memcpy(page, generated_code, sizeof generated_code);
  __builtin___clear_cache(static_cast<char*>(page), static_cast<char*>(page) + sizeof generated_code);
  reinterpret_cast<void (*)()>(page)();  // @in_generated_code
  sink = 0;
}

CASE(cut_mapped_file) {
  void* page = mmap(nullptr, 4096, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
  sink = *static_cast<volatile int*>(page);  // @cut_mapped_file
}

CASE(divide_by_zero) { sink = getpid() / sink; }  // @divide_by_zero

CASE(floating_point_trap) {
  feenableexcept(FE_DIVBYZERO);
  volatile double zero = 0;
  zero = 1 / zero;  // @floating_point_trap
}

CASE(illegal_instruction) { __builtin_trap(); }  // @illegal_instruction

CASE(breakpoint) {
  asm volatile(BREAKPOINT);  // @breakpoint
  sink = 1;
}

CASE(calls_abort) { std::abort(); }  // @calls_abort

CASE(failed_assert) { assert(sink == 1); }  // @failed_assert

CASE(uncaught_exception) { throw std::runtime_error("no such cell"); }  // @uncaught_exception

CASE(smashed_stack) {
  auto* frame = static_cast<volatile long*>(__builtin_frame_address(0));
  for (int word = 0; word < 16; ++word) frame[word] = 0x414141414141;
  *nowhere = 1;  // @smashed_stack
}

CASE(double_free) {
  // glibc takes the heap's lock only once there is a second thread.
  start_and_await(announce_and_stay);
  void* volatile first = std::malloc(5000);
  void* volatile second = std::malloc(5000);
  std::free(first);
  std::free(first);  // @double_free
  std::free(second);
}

CASE(corrupt_heap) {
  std::array<volatile long*, 64> blocks{};
  for (volatile long*& block : blocks) block = static_cast<long*>(std::malloc(4000));
  for (int word = 0; word < 4000; ++word) blocks[40][word] = -1;
  for (volatile long* block : blocks) std::free(const_cast<long*>(block));  // @corrupt_heap
}

#ifdef WITH_MPI
CASE(after_finalize) {
  MPI_Finalize();
  *nowhere = 1;  // @after_finalize
}
#endif

CASE_WITH_SETUP(before_init, [] { *nowhere = 1; }) {}  // @before_init

int main(int argc, char** argv) { return run_case(argc, argv); }
