// rankstack-reporter: the program that the agent starts to do what cannot be done in a dying process. Its
// settings are in its environment. If it fails it says nothing: the agent notices, and reports by itself.
#include <sys/prctl.h>
#include <unistd.h>

#include <exception>
#include <memory>

#include "mca/base/parameters.h"
#include "mca/base/sources.h"
#include "mca/host/all_components.h"
#include "opal/node/baseline.h"
#include "opal/reporter/keep.h"
#include "opal/reporter/serve.h"
#include "opal/reporter/surroundings.h"
#include "util/safe/strings.h"

namespace rankstack::reporter {
namespace {

safe::ScopedFd descriptor(std::string_view number) {
  return safe::ScopedFd(safe::parse_number<int>(number).value_or(-1));
}

void check(const mca::Settings& settings) {
  const auto complain = [](std::string_view message) { safe::print_message(STDERR_FILENO, message); };
  const mca::Registry registry = mca::load_all_components(settings, safe::Deadline::after(mca::loading_time), complain);
  mca::Parameters(settings, registry).check(complain);
}

int serve(std::string_view request_fd, std::string_view listener_fd, const mca::Settings& settings) {
  auto caller = node::receive_request(safe::parse_number<int>(request_fd).value_or(-1));
  if (!caller) return 1;
  ignore_signals();
  prepare_to_report(caller->request->identity, settings);
  if (caller->request->purpose == node::Purpose::stack) {
    write_stack(std::move(*caller), settings);
  } else {
    report_failures(std::move(*caller), descriptor(listener_fd), settings);
  }
  return 0;
}

// The keeper is nobody's child, and in a session of its own, so that it outlives ranks that are killed by their group.
int leave_keeper(std::string_view listener_fd, const mca::Settings& settings) {
  ignore_signals();
  setsid();
  if (fork() != 0) return 0;
  prctl(PR_SET_NAME, "rankstack-keep");
  if (chdir("/") == 0) keep(descriptor(listener_fd), settings);
  return 0;
}

int run(std::span<char*> arguments) {
  const auto settings = std::make_unique<mca::Settings>();
  mca::read_environment(*settings, mca::stay_silent);
  const std::string_view command = arguments.size() == 4 ? arguments[1] : "";
  if (command == node::serve_command) return serve(arguments[2], arguments[3], *settings);
  if (command == node::keep_command) return leave_keeper(arguments[3], *settings);
  if (command == node::hold_command) {
    prctl(PR_SET_NAME, "rankstack-base");
    node::hold_baseline(descriptor(arguments[3]), descriptor(arguments[2]));
    return 0;
  }
  if (command == node::check_command) {
    check(*settings);
    return 0;
  }
  safe::print_message(STDERR_FILENO, "this program is started by rankstack itself; see rankstack --help");
  return 2;
}

}  // namespace
}  // namespace rankstack::reporter

int main(int argc, char** argv) {
  try {
    return rankstack::reporter::run({argv, static_cast<size_t>(argc)});
  } catch (const std::exception&) {
    return 1;
  }
}
