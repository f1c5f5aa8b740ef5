#include "opal/agent/attendant.h"

#include <sys/prctl.h>

#include "opal/agent/own_thread.h"
#include "opal/agent/safe/answers.h"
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

}  // namespace

void start_attendant() { attendant = start_own_thread(attend); }

void stop_attendant() {
  if (!attendant) return;
  // If the program has closed the line, the thread cannot be woken.
  if (shutdown(lifeline.get(), SHUT_RD) == 0) pthread_join(*attendant, nullptr);
  attendant.reset();
}

}  // namespace rankstack::agent
