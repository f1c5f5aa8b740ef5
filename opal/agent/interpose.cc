#include "opal/agent/interpose.h"

#include <dlfcn.h>

#include "opal/agent/safe/dispositions.h"
#include "opal/agent/safe/libc.h"
#include "opal/agent/thread_stacks.h"

namespace rankstack::agent {
namespace {

// Where libc comes before the agent, nothing comes after it, and nothing calls the agent's functions either.
template <class Function>
void find(Function& function, const char* name) {
  void* found = dlsym(RTLD_NEXT, name);
  function = reinterpret_cast<Function>(found != nullptr ? found : dlsym(RTLD_DEFAULT, name));
}

}  // namespace

void find_next_functions() {
  if (next.sigaction != nullptr) return;
  find(next.pthread_create, "pthread_create");
  find(next.signal, "signal");
  find(next.sysv_signal, "__sysv_signal");
  find(next.sigaction, "sigaction");
}

// The constructors of other libraries call these before the agent's own has run.
#pragma GCC visibility push(default)

int interposed_pthread_create(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*) asm("pthread_create");
int interposed_sigaction(int, const struct sigaction*, struct sigaction*) asm("sigaction");
// Only under glibc's version of the name, or a library's own variable named signal would be bound to it.
sighandler_t interposed_signal(int, sighandler_t) asm("interposed_signal");
asm(".symver interposed_signal, signal@GLIBC_2.2.5");
// What signal is under strict ISO C.
sighandler_t interposed_sysv_signal(int, sighandler_t) asm("__sysv_signal");
[[gnu::alias("__sysv_signal")]] sighandler_t interposed_sysv_alias(int, sighandler_t) asm("sysv_signal");

#pragma GCC visibility pop

int interposed_pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*routine)(void*),
                              void* argument) {
  find_next_functions();
  return create_thread(thread, attributes, routine, argument);
}

int interposed_sigaction(int signal, const struct sigaction* action, struct sigaction* old) {
  find_next_functions();
  return program_sigaction(signal, action, old);
}

sighandler_t interposed_signal(int signal, sighandler_t handler) {
  find_next_functions();
  return program_signal(signal, handler);
}

sighandler_t interposed_sysv_signal(int signal, sighandler_t handler) {
  find_next_functions();
  return program_sysv_signal(signal, handler);
}

}  // namespace rankstack::agent
