#include "opal/agent/plugin_interface.h"

#include "mca/base/built_in.h"
#include "mca/base/loader.h"
#include "mca/base/parameters.h"
#include "mca/base/sources.h"
#include "opal/agent/file_settings.h"
#include "opal/agent/interpose.h"
#include "opal/agent/mpi_life.h"
#include "opal/agent/safe/config.h"
#include "opal/agent/safe/dispositions.h"
#include "opal/agent/start.h"

namespace rankstack::agent {
namespace {

bool has_tried;
bool is_started;
bool is_loaded_late;

void for_each_parameter(bool with_external, safe::FunctionRef<void(const rankstack_parameter&)> visit) {
  mca::Settings settings;
  mca::Registry registry = mca::agent_registry();
  const mca::Parameters parameters(settings, registry);
  if (with_external) {
    mca::read_files(settings, mca::stay_silent);
    mca::read_environment(settings, mca::stay_silent);
    const auto load = [&](const char* path) { mca::load_component(path, registry, mca::stay_silent); };
    mca::for_each_component_file(parameters.text(mca::declared::component_path), load, mca::stay_silent);
  }
  parameters.for_each([&](const mca::Parameter& parameter) { visit(parameter.declared); });
}

void start_from_plugin(const char* override_file, const NextFunctions* real) {
  if (std::exchange(has_tried, true)) return;
  if (real != nullptr) next = *real;
  is_started = start(Way::plugin, override_file) == Started::yes;
  is_loaded_late = real != nullptr;
  if (is_started && is_loaded_late) interpose_late();
  // Open MPI 5 may wait for the other ranks before it calls any hook.
  if (is_started && config.captures_peers) watch_termination();
}

void finish_start(bool is_singleton) {
  stop_answering_for_node();
  if (!is_started) return;
  // Started without a launcher, it is rank 0 all the same, as in the name of Open MPI's own file.
  if (is_singleton && config.identity.rank < 0) config.identity.rank = 0;
  // MPI_Init has loaded more libraries, and UCX among them takes signals.
  if (is_loaded_late) interpose_late();
  retake_signals();
  finish_entering_mpi();
  // Otherwise the agent's own MPI_Init does it.
  if (is_loaded_late) check_watchdog();
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const PluginInterface rankstack_plugin_interface{
    PACKAGE_VERSION, for_each_parameter, start_from_plugin, enter_mpi, finish_start, begin_leaving_mpi, leave_mpi};

}  // namespace rankstack::agent
