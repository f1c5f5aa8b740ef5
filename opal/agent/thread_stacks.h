// Gives threads an alternate signal stack. Without one, a stack overflow never reaches a handler.
#pragma once

#include <pthread.h>

namespace rankstack::agent {

// From now on the calling thread has one, and so has each thread that create_thread starts. A thread that
// already has its own keeps it.
void start_giving_stacks();

// What the program's pthread_create becomes.
int create_thread(pthread_t* thread, const pthread_attr_t* attributes, void* (*routine)(void*), void* argument);

}  // namespace rankstack::agent
