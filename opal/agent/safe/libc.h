// The functions that the agent stands in front of, as they would be without it.
#pragma once

#include <pthread.h>

#include <csignal>

namespace rankstack::agent {

// These may be another tool's wrappers, such as a sanitizer's, and the program's calls must still reach them.
struct NextFunctions {
  int (*pthread_create)(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*);
  int (*sigaction)(int, const struct sigaction*, struct sigaction*);
  sighandler_t (*signal)(int, sighandler_t);
  sighandler_t (*sysv_signal)(int, sighandler_t);
  void (*exit_now)(int);
};

inline NextFunctions next;

// libc's own, for the agent's handlers: UCX's sigaction ignores requests for the signals that UCX wants.
extern "C" int libc_sigaction(int, const struct sigaction*, struct sigaction*) asm("__sigaction");

}  // namespace rankstack::agent
