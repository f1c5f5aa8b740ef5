// Starts a thread of rankstack's own in a rank.
#pragma once

#include <pthread.h>

#include <optional>

namespace rankstack::agent {

// It takes none of the program's signals, and little of its address space.
std::optional<pthread_t> start_own_thread(void* (*work)(void*));

}  // namespace rankstack::agent
