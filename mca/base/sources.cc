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
void visit_list(std::string_view files, VisitFile visit) {
  const std::string_view first = safe::take_field(files, ",:");
  if (!files.empty()) visit_list(files, visit);
  if (!first.empty()) visit(safe::Path(first).c_str(), Source::file);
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

void for_each_parameter_file(const char* override_file, VisitFile visit) {
  const char* chosen = getenv("OMPI_MCA_mca_base_param_files");
  if (chosen == nullptr) chosen = getenv("OMPI_MCA_mca_param_files");
  if (chosen != nullptr && std::string_view(chosen) == "none") return;

  safe::Path system;
  write_system_folder(override_file, system);
  const auto visit_in = [&](std::string_view folder, std::string_view name, Source source) {
    visit(safe::Path(folder, name).c_str(), source);
  };
  if (chosen != nullptr) {
    visit_list(chosen, visit);
  } else {
    visit_in(system.view(), "/openmpi-mca-params.conf", Source::file);
    if (const char* home = getenv("HOME")) visit_in(home, "/.openmpi/mca-params.conf", Source::file);
  }
  // Those of mpirun's -am and --tune.
  for (const char* variable : {"OMPI_MCA_mca_base_param_file_prefix", "OMPI_MCA_mca_base_envar_file_prefix"}) {
    if (const char* files = getenv(variable)) visit_list(files, visit);
  }
  visit_in(system.view(), "/openmpi-mca-params-override.conf", Source::override_file);
}

void read_files(Settings& settings, Complain complain, const char* override_file) {
  for_each_parameter_file(
      override_file, [&](const char* path, Source source) { read_parameter_file(path, source, settings, complain); });
}

}  // namespace rankstack::mca
