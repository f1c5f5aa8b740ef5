#include "opal/agent/thread_stacks.h"

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <csignal>

#include "opal/agent/safe/libc.h"
#include "opal/agent/safe/private_signal.h"
#include "opal/pmpi/tracking.h"
#include "util/safe/syscall.h"

namespace rankstack::agent {
namespace {

using safe::sys;

struct Start {
  void* (*routine)(void*);
  void* argument;
  bool is_mpis;
};

// Only the pages that are touched cost memory. It is roomy because the program's own SA_ONSTACK handlers run here.
struct SignalStack {
  std::array<std::byte, safe::cpu::page_sizes.back()> guard;
  // The kernel can deliver the fault of an overflow only if the stack pointer has left `bytes` by then.
  std::array<std::byte, 2 * safe::cpu::reach_below_stack_pointer> margin;
  std::array<std::byte, (1 << 20) - sizeof guard - sizeof margin - sizeof(Start)> bytes;
  Start start;
};

std::atomic<bool> is_giving;
std::atomic<bool> has_started_thread;
pthread_key_t stack_of_thread;
// Mapping a stack costs about as much as starting the thread, so those of ended threads are used again.
std::array<std::atomic<SignalStack*>, 32> spare_stacks;

SignalStack* take_stack() {
  for (std::atomic<SignalStack*>& spare : spare_stacks) {
    if (spare.load(std::memory_order_relaxed) == nullptr) continue;
    if (SignalStack* stack = spare.exchange(nullptr)) return stack;
  }
  const long address = sys(SYS_mmap, nullptr, sizeof(SignalStack), PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
  if (address < 0) return nullptr;
  sys(SYS_mprotect, address, sizeof(SignalStack::guard), PROT_NONE);
  return reinterpret_cast<SignalStack*>(address);
}

void put_back(SignalStack* stack) {
  for (std::atomic<SignalStack*>& spare : spare_stacks) {
    SignalStack* empty = nullptr;
    if (spare.compare_exchange_strong(empty, stack)) return;
  }
  sys(SYS_munmap, stack, sizeof(SignalStack));
}

stack_t current_signal_stack() {
  stack_t current{};
  sys(SYS_sigaltstack, nullptr, &current);
  return current;
}

void release_at_thread_exit(void* value) {
  auto* stack = static_cast<SignalStack*>(value);
  const stack_t none{.ss_flags = SS_DISABLE};
  if (current_signal_stack().ss_sp != stack->bytes.data() || sys(SYS_sigaltstack, &none, nullptr) == 0) put_back(stack);
}

[[gnu::noinline]] void adopt(SignalStack* stack) {
  const stack_t wanted{.ss_sp = stack->bytes.data(), .ss_size = stack->bytes.size()};
  if ((current_signal_stack().ss_flags & SS_DISABLE) != 0 && pthread_setspecific(stack_of_thread, stack) == 0) {
    sys(SYS_sigaltstack, &wanted, nullptr);
  } else {
    put_back(stack);
  }
}

// Ends in a tail call, so it is not among the thread's frames.
void* start_thread_with_stack(void* value) {
  auto* stack = static_cast<SignalStack*>(value);
  const Start start = stack->start;
  if (start.is_mpis) pmpi::note_helper_thread();
  if (is_giving) {
    adopt(stack);
  } else {
    put_back(stack);
  }
  return start.routine(start.argument);
}

}  // namespace

void start_giving_stacks() {
  if (!is_giving && pthread_key_create(&stack_of_thread, release_at_thread_exit) != 0) return;
  is_giving = true;
  if (pthread_getspecific(stack_of_thread) != nullptr) return;
  if (SignalStack* stack = take_stack()) adopt(stack);
}

int create_thread(pthread_t* thread, const pthread_attr_t* attributes, void* (*routine)(void*), void* argument) {
  const bool is_mpis = pmpi::starts_helper_thread();
  SignalStack* stack = is_giving || is_mpis ? take_stack() : nullptr;
  if (stack == nullptr) return next.pthread_create(thread, attributes, routine, argument);
  stack->start = {routine, argument, is_mpis};
  const int error = next.pthread_create(thread, attributes, start_thread_with_stack, stack);
  if (error != 0) put_back(stack);
  if (!has_started_thread.load(std::memory_order_relaxed) && !has_started_thread.exchange(true)) take_private_signal();
  return error;
}

}  // namespace rankstack::agent
