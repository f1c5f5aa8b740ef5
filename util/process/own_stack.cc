#include "util/process/own_stack.h"

#include <pthread.h>

#include <algorithm>
#include <cerrno>

namespace rankstack::process {
namespace {

// The ends of each thread's stack. Thread-local variables would take room that a late dlopen of the agent may not find.
pthread_once_t keys_once = PTHREAD_ONCE_INIT;
pthread_key_t stack_start_key;
pthread_key_t stack_end_key;
bool has_keys;

void learn_own_stack() {
  const int error = errno;
  void* start = nullptr;
  size_t size = 0;
  if (pthread_attr_t attributes; pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &start, &size);
    pthread_attr_destroy(&attributes);
  }
  // Without a limit, the main thread's is said to reach down to whatever lay below it then.
  constexpr uint64_t deepest = 64 << 20;
  const uint64_t end = std::max<uint64_t>(reinterpret_cast<uint64_t>(start) + size, 1);
  if (pthread_setspecific(stack_start_key, reinterpret_cast<void*>(end - std::min(size, deepest))) == 0) {
    pthread_setspecific(stack_end_key, reinterpret_cast<void*>(end));
  }
  errno = error;
}

}  // namespace

uint64_t room_on_own_stack(uint64_t address) {
  pthread_once(&keys_once, [] {
    has_keys = pthread_key_create(&stack_start_key, nullptr) == 0 && pthread_key_create(&stack_end_key, nullptr) == 0;
  });
  const auto own = [](pthread_key_t key) {
    return has_keys ? reinterpret_cast<uint64_t>(pthread_getspecific(key)) : 0;
  };
  if (has_keys && own(stack_end_key) == 0) learn_own_stack();
  constexpr uint64_t page_size = 4096;
  const uint64_t end = own(stack_end_key);
  return address >= own(stack_start_key) && address < end ? end - address : page_size - address % page_size;
}

}  // namespace rankstack::process
