// `rankstack run`: checks the settings, puts them and the agent into the environment, and becomes the program.
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "config.h"
#include "mca/base/built_in.h"
#include "mca/base/parameters.h"
#include "mca/base/sources.h"
#include "mca/host/all_components.h"
#include "mca/probe/preparation.h"
#include "opal/capture/probes.h"
#include "opal/node/detached.h"
#include "opal/node/identity.h"
#include "opal/node/safe/courier.h"
#include "opal/node/shared_files.h"
#include "opal/tools/command.h"
#include "opal/tools/program_file.h"
#include "util/process/isolated.h"
#include "util/safe/helper_process.h"

namespace rankstack::tools {
namespace {

void set_variable(const std::string& name, std::string_view value) {
  setenv(name.c_str(), std::string(value).c_str(), 1);
}

void append_to_variable(const char* name, const std::string& item) {
  const char* before = getenv(name);
  if (before == nullptr || *before == '\0') {
    set_variable(name, item);
  } else if (fmt::format(":{}:", before).find(fmt::format(":{}:", item)) == std::string::npos) {
    set_variable(name, fmt::format("{}:{}", before, item));
  }
}

// Components from outside are loaded in a child, so that nothing they do is left in the program's process.
void check_settings(const mca::Parameters& parameters) {
  if (parameters.text(mca::declared::component_path).empty()) return parameters.check(print_message);
  const auto check_with_components = [&] {
    const auto deadline = safe::Deadline::after(mca::loading_time);
    const mca::Registry all = mca::load_all_components(parameters.settings(), deadline, print_message);
    mca::Parameters(parameters.settings(), all).check(print_message);
    return std::string();
  };
  process::run_isolated(check_with_components, safe::Deadline::after(2 * mca::loading_time));
}

void export_settings(const Assignments& assignments, const mca::Parameters& parameters) {
  for (const auto& [name, value] : assignments) {
    if (!mca::is_our_name(name)) set_variable(fmt::format("{}{}", mca::variable_prefix, name), value);
  }
  for (const mca::Setting& setting : parameters.settings().all()) {
    std::string_view value = setting.value;
    // Open MPI reads these too, and stops the job at a bad one.
    for (const mca::Parameter* shared : {&mca::declared::signal, &mca::declared::abort_delay}) {
      if (setting.name == shared->declared.name) value = parameters.text(*shared);
    }
    const bool overrides = setting.source == mca::Source::override_file;
    set_variable(fmt::format("{}{}", overrides ? mca::override_prefix : mca::variable_prefix, setting.name), value);
  }
}

// Reads the parameter files, and returns why the program cannot take the agent. One rank does both for its node.
std::string look_up_files(const node::Identity& identity, const char* program, mca::Settings& settings,
                          mca::Complain complain) {
  const char* path = getenv("PATH");
  const auto files = std::make_unique<node::SharedFiles>();
  std::string obstacle(files->read(identity, settings, complain, nullptr,
                                   {fmt::format("{}:{}", program, path != nullptr ? path : ""),
                                    [&](safe::Text& answer) { answer << why_not_preloadable(program); }}));
  const safe::ScopedFd listener(files->listener());
  if (!listener || safe::adopts_orphans()) return obstacle;
  node::run_detached(listener.get(), [&] {
    // With a rank's variables, it would be taken for a part of that rank.
    for (char** variable = environ; *variable != nullptr; ++variable) explicit_bzero(*variable, strlen(*variable));
    files->answer_others();
  });
  return obstacle;
}

void preload_agent(int rank) {
  const std::filesystem::path agent = library_folder() / AGENT_SONAME;
  if (agent.native().find_first_of(" :") == std::string::npos) {
    append_to_variable("LD_PRELOAD", agent);
  } else {
    // A space separates the items of LD_PRELOAD, but not of LD_LIBRARY_PATH. This folder has no other library.
    append_to_variable("LD_LIBRARY_PATH", library_folder() / "rankstack");
    append_to_variable("LD_PRELOAD", AGENT_SONAME);
  }
  set_variable(node::run_variable, std::to_string(rank));
  set_variable(node::program_variable, std::to_string(getpid()));
  setenv(node::standing_variable, "", 0);
  // UCX takes signals through a way round the agent, to print a worse trace.
  setenv("UCX_HANDLE_ERRORS", "none", 0);
  // AddressSanitizer refuses to start after any other library, though the agent leaves malloc alone.
  append_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
}

// Returns the shell's status if it cannot.
int become(char** command) {
  execvp(command[0], command);
  const int error = errno;
  std::string reason = std::strerror(error);
  const bool is_here = access(command[0], F_OK) == 0;
  if (error == ENOENT && std::strchr(command[0], '/') == nullptr) {
    reason = is_here ? fmt::format("command not found; did you mean ./{}?", command[0]) : "command not found";
  } else if (error == ENOENT && is_here) {
    reason = "its interpreter was not found";
  }
  print_message(fmt::format("cannot run {}: {}", command[0], reason));
  return error == ENOENT ? 127 : 126;
}

}  // namespace

int run(const Assignments& assignments, char** command) {
  node::Identity identity{};
  node::read_identity(identity, node::Moment::process_start);
  const auto complain = [&](std::string_view message) {
    if (node::speaks_for_job(identity)) print_message(message);
  };

  const auto settings = std::make_unique<mca::Settings>();
  const std::string obstacle = look_up_files(identity, command[0], *settings, complain);
  add_own_settings(assignments, *settings, complain);
  const mca::Registry registry = mca::agent_registry();
  const mca::Parameters parameters(*settings, registry);
  export_settings(assignments, parameters);
  if (!parameters.flag(mca::declared::enable)) return become(command);

  if (node::speaks_for_job(identity)) check_settings(parameters);
  if (!obstacle.empty()) {
    complain(fmt::format("{} {}, so rankstack cannot be preloaded into it; it runs without", command[0], obstacle));
  } else {
    capture::begin_baseline(identity.job.data(), *settings, library_folder() / node::reporter_in_libdir);
    set_variable(node::baseline_variable, identity.job.data());
    mca::prepare_probes(parameters, library_folder().c_str());
    preload_agent(identity.rank);
  }
  return become(command);
}

}  // namespace rankstack::tools
