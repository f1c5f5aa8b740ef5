// rankstack-reporter: the program that the agent starts to do what cannot be done in a dying process. Its
// settings are in its environment. If it fails it says nothing: the agent notices, and reports by itself.
#include <sched.h>
#include <unistd.h>

#include <cstring>
#include <exception>
#include <memory>

#include "mca/base/parameters.h"
#include "mca/base/sources.h"
#include "mca/host/all_components.h"
#include "opal/reporter/serve.h"
#include "util/safe/signals.h"
#include "util/safe/strings.h"

namespace rankstack::reporter {
namespace {

void leave_the_ranks_habits() {
  // The launcher's SIGTERM to the rank's process group must not cut the report short.
  safe::set_signal_mask(safe::SignalSet::all().without(safe::fault_signals));
  safe::write_all(safe::open_file("/proc/self/oom_score_adj", O_WRONLY).get(), "1000");
  // The rank may be bound to one core. The kernel keeps this within the job's cpuset.
  cpu_set_t every_cpu;
  std::memset(&every_cpu, 0xff, sizeof every_cpu);
  sched_setaffinity(0, sizeof every_cpu, &every_cpu);
}

// The program may have left the folder that a relative path counts from. The reporter goes there only if it must,
// since that file system may be the one that does not answer.
void enter_start_folder(const node::Identity& identity, const mca::Settings& settings) {
  for (const mca::Parameter* path :
       {&mca::declared::component_path, &mca::declared::debug_path, &mca::declared::cache}) {
    const mca::Setting* setting = settings.find(path->declared.name);
    for (std::string_view rest = setting != nullptr ? setting->value : ""; !rest.empty();) {
      if (!safe::take_field(rest, ":").starts_with('/') && chdir(identity.folder.data()) == 0) return;
    }
  }
}

void check(const mca::Settings& settings) {
  const auto complain = [](std::string_view message) { safe::print_message(STDERR_FILENO, message); };
  const mca::Registry registry = mca::load_all_components(settings, safe::Deadline::after(mca::loading_time), complain);
  mca::Parameters(settings, registry).check(complain);
}

int serve(std::string_view request_fd, std::string_view listener_fd, const mca::Settings& settings) {
  auto caller = node::receive_request(safe::parse_number<int>(request_fd).value_or(-1));
  if (!caller) return 1;
  leave_the_ranks_habits();
  enter_start_folder(caller->request->identity, settings);
  if (caller->request->purpose == node::Purpose::stack) {
    write_stack(std::move(*caller), settings);
  } else {
    report_crashes(std::move(*caller), safe::ScopedFd(safe::parse_number<int>(listener_fd).value_or(-1)), settings);
  }
  return 0;
}

int run(std::span<char*> arguments) {
  const auto settings = std::make_unique<mca::Settings>();
  mca::read_environment(*settings, mca::stay_silent);
  const std::string_view command = arguments.size() == 4 ? arguments[1] : "";
  if (command == node::serve_command) return serve(arguments[2], arguments[3], *settings);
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
