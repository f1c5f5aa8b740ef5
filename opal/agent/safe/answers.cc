#include "opal/agent/safe/answers.h"

#include "opal/agent/safe/ask_reporter.h"
#include "opal/agent/safe/live_helper.h"
#include "opal/agent/safe/membership.h"
#include "opal/agent/safe/sampler.h"
#include "util/safe/dumpable.h"

namespace rankstack::agent {
namespace {

using namespace std::chrono_literals;

void send_sample(int connection, const safe::cpu::Registers* own, safe::Duration patience) {
  const node::Attachments sample = take_sample(own, safe::Deadline::after(patience));
  // The thread that has begun to end the process is by now on a stack of the agent's, and speaks for itself.
  if (!sample[node::threads_fd] || is_leaving()) return;
  node::send(connection, request_about({.fate = record::Fate::running}), node::descriptors_of(sample),
             safe::Deadline::after(patience));
}

}  // namespace

void answer_survey(int connection, node::Note question) {
  std::optional<ScopedRest> rest;
  if (question.asks_to_rest) rest.emplace();
  send_sample(connection, nullptr, node::sampling_time);
  // Only its end makes it readable.
  if (rest) safe::wait_readable(connection, safe::Deadline::after(node::longest_rest));
}

void answer_summons(int key, const safe::cpu::Registers& registers) {
  // Any program that inherits the agent could be asked, and one such as ssh-agent has secrets to keep from its user.
  if (!safe::is_dumpable()) return;
  run_on_own_stack([&] {
    const safe::ScopedFd connection = node::snapshot_address(key).connect();
    if (connection) send_sample(connection.get(), &registers, 100ms);
  });
}

}  // namespace rankstack::agent
