#include "opal/agent/own_thread.h"

#include <link.h>

#include <span>

#include "opal/agent/safe/libc.h"

namespace rankstack::agent {
namespace {

int add_thread_local_size(dl_phdr_info* object, size_t /*size*/, void* total) {
  for (const Elf64_Phdr& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type == PT_TLS) *static_cast<size_t*>(total) += segment.p_memsz + segment.p_align;
  }
  return 0;
}

}  // namespace

std::optional<pthread_t> start_own_thread(void* (*work)(void*)) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  // The program's signals must go to its own threads.
  sigset_t all;
  sigfillset(&all);
  pthread_attr_setsigmask_np(&attributes, &all);
  // The default may be gigabytes. The program's thread-local arrays are taken out of it.
  size_t size = 256 << 10;
  dl_iterate_phdr(add_thread_local_size, &size);
  pthread_attr_setstacksize(&attributes, size);
  pthread_t thread{};
  const int error = next.pthread_create(&thread, &attributes, work, nullptr);
  pthread_attr_destroy(&attributes);
  return error == 0 ? std::optional(thread) : std::nullopt;
}

}  // namespace rankstack::agent
