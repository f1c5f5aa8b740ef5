#include "opal/agent/configure.h"

#include <rankstack/stacktrace.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "mca/base/built_in.h"
#include "mca/base/selection.h"
#include "mca/base/sources.h"
#include "mca/probe/preparation.h"
#include "opal/agent/safe/config.h"
#include "opal/node/identity.h"
#include "util/safe/hash.h"

namespace rankstack::agent {
namespace {

// How the names of the variables start that the reporter gets besides its settings and those for its probes.
constexpr std::array<std::string_view, 3> passed_on{
    "LD_LIBRARY_PATH=",  // on a cluster, its own libraries may come from a module
    "TMPDIR=",           // the cache of indexes lies there
    node::baseline_variable};

void choose_unwinders(const mca::Parameters& parameters) {
  const mca::Selection selection(parameters.text(mca::declared::backtrace));
  config.unwinders = {};
  size_t count = 0;
  bool is_first_choice = true;
  config.unwinds_from_outside = false;
  for (const mca::Component& component : parameters.registry().of("backtrace")) {
    if (!selection.includes(component.name()) || component.not_built != nullptr) continue;
    const rankstack_component* half = component.agent_half;
    config.unwinds_from_outside |= is_first_choice && half == nullptr;
    // One that has to load a library does so only as the first choice: a healthy job should not pay for a reserve.
    const bool is_ready =
        half != nullptr && (half->query == nullptr || (is_first_choice && half->query(nullptr) == nullptr));
    if (is_ready && count < config.unwinders.size()) config.unwinders[count++] = half;
    is_first_choice = is_first_choice && half != nullptr && !is_ready;
  }
}

void choose_sink(const mca::Parameters& parameters) {
  const mca::SinkChoice choice(parameters.text(mca::declared::output));
  const mca::Component* sink = parameters.registry().find("sink", choice.name);
  if (sink == nullptr || sink->agent_half == nullptr) sink = parameters.registry().find("sink", "stderr");
  config.sink = sink->agent_half;
  config.reports_something = static_cast<const rankstack_sink*>(config.sink->operations)->write_report != nullptr;
  safe::Text(config.sink_argument) << choice.argument;

  rankstack_output_fileno = sink->name() == "stdout" ? 1 : 2;
  if (sink->name() == "none") rankstack_output_fileno = -1;
}

bool keeps_handler(const YieldingLibrary& library) {
  const char* wish = library.variable != nullptr ? getenv(library.variable) : nullptr;
  return wish != nullptr && (strcasestr(wish, "freeze") != nullptr || strcasestr(wish, "debug") != nullptr);
}

}  // namespace

void make_reporter_environment(const mca::Settings& settings, node::ReporterEnvironment& environment) {
  static_assert(std::tuple_size_v<decltype(environment.variables)> > mca::Settings::most_settings + passed_on.size());
  std::span<char> room = environment.text;
  size_t count = 0;
  const auto add = [&](const auto&... parts) {
    safe::Text variable(room);
    if ((variable << ... << parts).overflowed()) return std::string_view();
    environment.variables[count++] = variable.c_str();
    room = room.subspan(std::min(variable.view().size() + 1, room.size() - 1));
    return variable.view();
  };

  environment.settings_hash = 0;
  for (const mca::Setting& setting : settings.all()) {
    environment.settings_hash ^= safe::fnv1a_hash(add(mca::variable_prefix, setting.name, '=', setting.value));
  }
  const mca::Registry registry = mca::agent_registry();
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const auto starts = [&](std::string_view start) { return variable.starts_with(start); };
    const bool is_wanted = std::ranges::any_of(passed_on, starts) || mca::is_wanted_by_probes(variable, registry);
    if (is_wanted && count + 1 < environment.variables.size()) add(variable);
  }
  environment.variables[count] = nullptr;
}

void configure(const mca::Parameters& parameters) {
  config.is_on = true;
  config.captures_peers = parameters.flag(mca::declared::peers);
  config.timeout = std::chrono::seconds(parameters.integer(mca::declared::timeout));
  config.tracks_calls = parameters.flag(mca::declared::calls);
  config.hang_timeout = std::chrono::seconds(parameters.integer(mca::declared::hang_timeout));
  config.abort_delay = parameters.integer(mca::declared::abort_delay);
  const std::string_view core = parameters.text(mca::declared::core);
  config.core = core == "distinct" ? CorePolicy::distinct : CorePolicy::all;
  if (core == "none") config.core = CorePolicy::none;
  std::ranges::transform(yielding_libraries, config.library_keeps_handler.begin(), keeps_handler);
  choose_unwinders(parameters);
  choose_sink(parameters);
  make_reporter_environment(parameters.settings(), config.reporter);
}

}  // namespace rankstack::agent
