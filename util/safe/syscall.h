// System calls that bypass libc. Its wrappers set errno, act on thread cancellation, and may be interposed by
// a profiler or sanitizer that takes locks.
#pragma once

#include <sys/syscall.h>

#include <cstddef>
#include <type_traits>

#include "util/safe/cpu.h"

namespace rankstack::safe {

template <class T>
long to_word(T value) {
  if constexpr (std::is_null_pointer_v<T>) {
    return 0;
  } else if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<long>(value);
  } else {
    return static_cast<long>(value);
  }
}

// Returns the result, or minus the error number.
long sys(long number, auto... arguments) { return cpu::system_call(number, to_word(arguments)...); }

inline int process_id() { return static_cast<int>(sys(SYS_getpid)); }
inline int thread_id() { return static_cast<int>(sys(SYS_gettid)); }

}  // namespace rankstack::safe
