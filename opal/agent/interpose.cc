#include "opal/agent/interpose.h"

#include <dlfcn.h>
#include <link.h>

#include "opal/agent/mpi_life.h"
#include "opal/agent/rebind.h"
#include "opal/agent/safe/dispositions.h"
#include "opal/agent/safe/libc.h"
#include "opal/agent/thread_stacks.h"
#include "util/safe/cpu.h"
#include "util/safe/strings.h"
#include "util/safe/text.h"

namespace rankstack::agent {
namespace {

// Where libc comes before the agent, nothing comes after it, and nothing calls the agent's functions either.
template <class Function>
void find(Function& function, const char* name) {
  void* found = dlsym(RTLD_NEXT, name);
  function = reinterpret_cast<Function>(found != nullptr ? found : dlsym(RTLD_DEFAULT, name));
}

void* replacement_for(std::string_view name) {
  if (name == "pthread_create") return reinterpret_cast<void*>(create_thread);
  if (name == "sigaction") return reinterpret_cast<void*>(program_sigaction);
  if (name == "signal") return reinterpret_cast<void*>(program_signal);
  if (name == "__sysv_signal" || name == "sysv_signal") return reinterpret_cast<void*>(program_sysv_signal);
  if (name == "_exit" || name == "_Exit") return reinterpret_cast<void*>(exit_now);
  return nullptr;
}

// Null if it is not there, or is the agent's own.
void* find_in_library(const char* path, const char* name) {
  void* handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return nullptr;
  void* found = dlsym(handle, name);
  dlclose(handle);
  Dl_info own;
  Dl_info its;
  const bool is_others = dladdr(found, &its) != 0 && dladdr(&next, &own) != 0 && its.dli_fbase != own.dli_fbase;
  return is_others ? found : nullptr;
}

struct MpiLibrary {
  int passed_over;
  safe::Path path;
};

int name_mpi_library(dl_phdr_info* object, size_t /*size*/, void* result) {
  auto& library = *static_cast<MpiLibrary*>(result);
  if (!safe::base_name(object->dlpi_name).starts_with("libmpi") || library.passed_over-- > 0) return 0;
  library.path << object->dlpi_name;
  return 1;
}

}  // namespace

void interpose_late() { rebind_imports({replacement_for}); }

void* find_in_mpi(const char* name, const void* caller) {
  void* found = dlsym(RTLD_NEXT, name);
  // Python loads MPI so that only the module that needs it can see it.
  if (Dl_info module; found == nullptr && dladdr(caller, &module) != 0) found = find_in_library(module.dli_fname, name);
  for (int index = 0; found == nullptr; ++index) {
    MpiLibrary library{index, safe::Path()};
    if (dl_iterate_phdr(name_mpi_library, &library) == 0) break;
    found = find_in_library(library.path.c_str(), name);
  }
  dlerror();
  return found;
}

void find_next_functions() {
  if (next.sigaction != nullptr) return;
  find(next.pthread_create, "pthread_create");
  find(next.signal, "signal");
  find(next.sysv_signal, "__sysv_signal");
  find(next.exit_now, "_exit");
  find(next.sigaction, "sigaction");
}

// The constructors of other libraries call these before the agent's own has run.
#pragma GCC visibility push(default)

int interposed_pthread_create(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*) asm("pthread_create");
int interposed_sigaction(int, const struct sigaction*, struct sigaction*) asm("sigaction");
// Only under glibc's version of the name, or a library's own variable named signal would be bound to it.
sighandler_t interposed_signal(int, sighandler_t) asm("interposed_signal");
asm(".symver interposed_signal, signal@" RANKSTACK_FIRST_GLIBC_VERSION);
// What signal is under strict ISO C.
sighandler_t interposed_sysv_signal(int, sighandler_t) asm("__sysv_signal");
[[gnu::alias("__sysv_signal")]] sighandler_t interposed_sysv_alias(int, sighandler_t) asm("sysv_signal");
void interposed_exit(int) asm("_exit");
[[gnu::alias("_exit")]] void interposed_exit_alias(int) asm("_Exit");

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

void interposed_exit(int status) {
  find_next_functions();
  exit_now(status);
}

}  // namespace rankstack::agent
