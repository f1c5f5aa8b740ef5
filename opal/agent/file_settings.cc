#include "opal/agent/file_settings.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <utility>

#include "opal/agent/own_thread.h"
#include "opal/agent/safe/config.h"
#include "opal/node/safe/sample.h"
#include "opal/node/shared_files.h"

namespace rankstack::agent {
namespace {

constinit node::SharedFiles shared_files;
std::optional<pthread_t> answerer;
int answering_pid;

void* answer_others(void* /*unused*/) {
  prctl(PR_SET_NAME, node::attendant_name.begin());
  shared_files.answer_others();
  return nullptr;
}

}  // namespace

void read_files_for_node(mca::Settings& settings, mca::Complain complain, const char* override_file) {
  stop_answering_for_node();
  shared_files.read(config.identity, settings, complain, override_file, {"", [](safe::Text& /*answer*/) {}});
  if (shared_files.listener() < 0) return;
  answering_pid = getpid();
  answerer = start_own_thread(answer_others);
  if (!answerer) close(shared_files.listener());
}

void stop_answering_for_node() {
  const std::optional<pthread_t> thread = std::exchange(answerer, std::nullopt);
  if (!thread || answering_pid != getpid()) return;
  shutdown(shared_files.listener(), SHUT_RDWR);
  pthread_join(*thread, nullptr);
  close(shared_files.listener());
}

}  // namespace rankstack::agent
