#include "mca/base/sources.h"

#include <unistd.h>

#include <cstdlib>

#include "config.h"
#include "mca/base/parameter_file.h"
#include "util/safe/strings.h"
#include "util/safe/text.h"

namespace rankstack::mca {
namespace {

// The first file of a list wins, so it is read last.
void read_list(std::string_view files, Settings& settings, Complain complain) {
  const std::string_view first = safe::take_field(files, ",:");
  if (!files.empty()) read_list(files, settings, complain);
  if (!first.empty()) read_parameter_file(safe::Path(first).c_str(), Source::file, settings, complain);
}

void write_system_folder(const char* override_file, safe::Text& folder) {
  if (override_file != nullptr) {
    folder << safe::folder_of(override_file);
  } else if (const char* given = getenv("OPAL_SYSCONFDIR")) {
    folder << given;
  } else if (const char* prefix = getenv("OPAL_PREFIX")) {
    folder << prefix << "/etc";
  } else if (const char* libraries = getenv("OMPI_LIBDIR_LOC")) {  // from Open MPI 5's mpirun
    folder << safe::folder_of(libraries) << "/etc";
  } else {
    folder << OPENMPI_SYSCONFDIR;
  }
}

}  // namespace

void read_environment(Settings& settings, Complain complain) {
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    std::string_view text = *variable;
    const bool overrides = text.starts_with(override_prefix);
    if (!overrides && !text.starts_with(variable_prefix)) continue;
    text.remove_prefix((overrides ? override_prefix : variable_prefix).size());
    const std::string_view name = safe::take_field(text, "=");
    settings.set({name, text, overrides ? Source::override_file : Source::environment}, complain);
  }
}

void read_files(Settings& settings, Complain complain, const char* override_file) {
  const char* chosen = getenv("OMPI_MCA_mca_base_param_files");
  if (chosen == nullptr) chosen = getenv("OMPI_MCA_mca_param_files");
  if (chosen != nullptr && std::string_view(chosen) == "none") return;

  safe::Path system;
  write_system_folder(override_file, system);
  const auto read = [&](std::string_view folder, std::string_view name, Source source) {
    read_parameter_file(safe::Path(folder, name).c_str(), source, settings, complain);
  };
  if (chosen != nullptr) {
    read_list(chosen, settings, complain);
  } else {
    read(system.view(), "/openmpi-mca-params.conf", Source::file);
    if (const char* home = getenv("HOME")) read(home, "/.openmpi/mca-params.conf", Source::file);
  }
  // Those of mpirun's -am and --tune.
  for (const char* variable : {"OMPI_MCA_mca_base_param_file_prefix", "OMPI_MCA_mca_base_envar_file_prefix"}) {
    if (const char* files = getenv(variable)) read_list(files, settings, complain);
  }
  read(system.view(), "/openmpi-mca-params-override.conf", Source::override_file);
}

}  // namespace rankstack::mca
