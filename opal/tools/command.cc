#include "opal/tools/command.h"

#include "mca/base/declarations.h"
#include "mca/base/signal_list.h"
#include "mca/base/sources.h"
#include "mca/host/all_components.h"

namespace rankstack::tools {
namespace {

void turn_signal_names_into_numbers(mca::Settings& settings) {
  const mca::Setting* setting = settings.find(mca::declared::signal.declared.name);
  const auto list =
      setting != nullptr ? mca::parse_signal_list(setting->value, mca::SignalNames::accepted) : std::nullopt;
  if (!list) return;
  const safe::Message numbers(*list);
  settings.set({setting->name, numbers.view(), setting->source, setting->file, setting->line}, mca::stay_silent);
}

}  // namespace

std::filesystem::path library_folder() {
  constexpr const char* from_bindir =
#include "libdir.inc"
      ;
  static const std::filesystem::path folder =
      (std::filesystem::read_symlink("/proc/self/exe").parent_path() / from_bindir).lexically_normal();
  return folder;
}

void add_own_settings(const Assignments& assignments, mca::Settings& settings, mca::Complain complain) {
  mca::read_environment(settings, complain);
  for (const auto& [name, value] : assignments) settings.set({name, value, mca::Source::command_line}, complain);
  turn_signal_names_into_numbers(settings);
}

std::unique_ptr<mca::Settings> read_settings(const Assignments& assignments, mca::Complain complain) {
  auto settings = std::make_unique<mca::Settings>();
  mca::read_files(*settings, complain);
  add_own_settings(assignments, *settings, complain);
  return settings;
}

Setup::Setup(const Assignments& assignments)
    : settings(read_settings(assignments, print_message)),
      registry(mca::load_all_components(*settings, safe::Deadline::after(mca::loading_time), print_message)),
      parameters(*settings, registry) {
  parameters.check(print_message);
}

}  // namespace rankstack::tools
