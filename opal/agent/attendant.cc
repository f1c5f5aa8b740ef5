#include "opal/agent/attendant.h"

#include <link.h>
#include <pthread.h>
#include <sys/prctl.h>

#include <optional>

#include "opal/agent/safe/answers.h"
#include "opal/agent/safe/libc.h"
#include "opal/agent/safe/membership.h"
#include "opal/agent/watchdog.h"
#include "opal/node/safe/sample.h"

namespace rankstack::agent {
namespace {

std::optional<pthread_t> attendant;

void* attend(void* /*unused*/) {
  prctl(PR_SET_NAME, node::attendant_name.begin());
  Watchdog watchdog;
  for (int line = 0; (line = lifeline.get()) >= 0;) {
    if (!safe::wait_readable(line, watchdog.look()) || lifeline.get() != line) continue;
    node::Note note{};
    node::Attachments attachments;
    const long size = node::receive_message(line, std::as_writable_bytes(std::span(&note, 1)), attachments);
    if (size <= 0 && size != -EAGAIN) break;
    if (size > 0 && !is_leaving()) answer_survey(attachments[node::reply_fd].get(), note);
  }
  return nullptr;
}

int add_thread_local_size(dl_phdr_info* object, size_t /*size*/, void* total) {
  for (const Elf64_Phdr& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type == PT_TLS) *static_cast<size_t*>(total) += segment.p_memsz + segment.p_align;
  }
  return 0;
}

}  // namespace

void start_attendant() {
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
  if (next.pthread_create(&thread, &attributes, attend, nullptr) == 0) attendant = thread;
  pthread_attr_destroy(&attributes);
}

void stop_attendant() {
  if (!attendant) return;
  // If the program has closed the line, the thread cannot be woken.
  if (shutdown(lifeline.get(), SHUT_RD) == 0) pthread_join(*attendant, nullptr);
  attendant.reset();
}

}  // namespace rankstack::agent
