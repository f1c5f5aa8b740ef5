#include "opal/agent/start.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "mca/base/built_in.h"
#include "mca/base/signal_list.h"
#include "mca/base/sources.h"
#include "mca/probe/preparation.h"
#include "opal/agent/configure.h"
#include "opal/agent/file_settings.h"
#include "opal/agent/interpose.h"
#include "opal/agent/safe/config.h"
#include "opal/agent/safe/dispositions.h"
#include "opal/agent/safe/live_helper.h"
#include "opal/agent/safe/membership.h"
#include "opal/agent/safe/private_signal.h"
#include "opal/agent/thread_stacks.h"
#include "opal/agent/throw_hook.h"
#include "opal/node/identity.h"
#include "util/safe/io.h"

// Null unless the program is linked to an MPI. The agent itself has MPI_Init.
extern "C" [[gnu::weak, gnu::visibility("default")]] int mpi_function() asm("PMPI_Comm_rank");

namespace rankstack::agent {
namespace {

using namespace std::chrono_literals;

safe::SignalSet wanted_signals;
bool follows_forks;

void start_in_forked_child() {
  manage_in_this_process();
  drop_lines();
}

// Not its children, which are often ended by SIGTERM in a healthy run; nor a launcher, which only passes that on.
bool is_the_program_of_rankstack_run() {
  const std::string_view name = program_invocation_short_name;
  if (name.starts_with("mpirun") || name.starts_with("mpiexec") || name == "orterun" || name.starts_with("prte") ||
      name == "srun")
    return false;
  const char* pid = getenv(node::program_variable);
  return pid != nullptr && safe::Message(getpid()).view() == pid;
}

// Returns whether this process is to complain of the settings. `rankstack run` has done so for its own.
bool identify(Way way) {
  node::Identity& identity = config.identity;
  if (identity.pid == getpid()) return false;
  node::read_identity(identity, way == Way::preloaded ? node::Moment::process_start : node::Moment::later);
  config.is_linked_to_mpi = way == Way::preloaded && mpi_function != nullptr;
  if (way == Way::preloaded) node::take_standing(identity, config.is_linked_to_mpi);
  // With `rankstack run mpirun ...`, the run was not that of this rank.
  const char* checked_rank = getenv(node::run_variable);
  const bool is_checked = checked_rank != nullptr && safe::Message(identity.rank).view() == checked_rank;
  return !is_checked && identity.standing == node::Standing::rank && node::speaks_for_job(identity);
}

void check_settings(const mca::Parameters& parameters, mca::Complain complain) {
  if (!parameters.registry().is_incomplete) return parameters.check(complain);
  // Only the components can say which names are right, and they are not loaded into a rank.
  run_unnoticed([] { node::exec_settings_check(config.reporter); }, safe::Deadline::after(5s));
}

void complain_of_own_handlers(safe::SignalSet kept, const mca::SignalList& list, mca::Complain complain) {
  for (int signal = 1; signal <= safe::SignalSet::highest; ++signal) {
    if (!kept.contains(signal) || !list.complain.contains(signal)) continue;
    complain(safe::Message("the program has its own handler for signal ", signal, " (", safe::describe_signal(signal),
                           "), and keeps it")
                 .view());
  }
}

[[gnu::constructor]] void start_if_preloaded() {
  const int error = errno;
  find_next_functions();
  find_next_throw();
  const char* preloaded = getenv("LD_PRELOAD");
  if (preloaded != nullptr && std::strstr(preloaded, "librankstack.so") != nullptr) start(Way::preloaded);
  errno = error;
}

}  // namespace

Started start(Way way, const char* override_file) {
  // In a setuid program, the user's environment must not choose files to write and libraries to load.
  if (getauxval(AT_SECURE) != 0) return Started::disabled;
  find_next_functions();
  const bool speaks = identify(way);
  const auto complain = [&](std::string_view message) {
    if (speaks) safe::print_message(STDERR_FILENO, message);
  };

  mca::Settings settings;
  // `rankstack run` has put what the files say into the environment, once for all that it starts.
  if (way == Way::plugin) {
    read_files_for_node(settings, complain, override_file);
  } else if (way == Way::program || getenv(node::run_variable) == nullptr) {
    mca::read_files(settings, complain);
  }
  mca::read_environment(settings, complain);
  mca::Registry registry = mca::agent_registry();
  const mca::Parameters parameters(settings, registry);
  registry.is_incomplete = !parameters.text(mca::declared::component_path).empty();

  if (!parameters.flag(mca::declared::enable)) {
    config.is_on = config.reports_something = false;
    manage_signals(wanted_signals = {}, Visibility::hidden);
    return Started::disabled;
  }
  if (way == Way::program && parameters.is_bad(mca::declared::signal)) return Started::bad_signals;
  configure(parameters);
  // Before main, a program's own setenv may not be ready; `rankstack run` has seen to it.
  if (Dl_info self; way == Way::plugin && dladdr(&wanted_signals, &self) != 0) {
    mca::prepare_probes(parameters, safe::Path(safe::folder_of(self.dli_fname)).c_str());
  }
  if (speaks) check_settings(parameters, complain);

  const mca::SignalList list =
      mca::parse_signal_list(parameters.text(mca::declared::signal)).value_or(mca::SignalList());
  wanted_signals = list.signals;
  if (!std::exchange(follows_forks, true)) pthread_atfork(nullptr, nullptr, start_in_forked_child);
  const safe::SignalSet kept =
      manage_signals(list.signals, way == Way::program ? Visibility::shown : Visibility::hidden);
  // Open MPI has complained by itself.
  if (way != Way::plugin) complain_of_own_handlers(kept, list, complain);
  if (list.signals.bits != 0) start_giving_stacks();
  if (config.captures_peers && is_the_program_of_rankstack_run()) watch_termination();
  take_private_signal();
  return Started::yes;
}

void retake_signals() { manage_signals(wanted_signals, Visibility::hidden); }

}  // namespace rankstack::agent
