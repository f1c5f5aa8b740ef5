// `rankstack enable` and `disable`: links to the plug-in, in a folder where Open MPI looks for components.
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "opal/tools/command.h"
#include "util/safe/strings.h"

namespace rankstack::tools {
namespace {

namespace fs = std::filesystem;

constexpr std::array component_files{"mca_backtrace_rankstack.so", "mca_hook_rankstack.so"};

fs::path system_folder() {
  // NOLINTNEXTLINE(bugprone-command-processor): the command is a constant
  const std::unique_ptr<FILE, int (*)(FILE*)> output(popen("ompi_info --path pkglibdir --parsable 2>/dev/null", "r"),
                                                     pclose);
  std::array<char, 4096> line{};
  while (output && fgets(line.data(), line.size(), output.get()) != nullptr) {
    std::string_view text = line.data();
    if (safe::take_prefix(text, "path:pkglibdir:")) return safe::trim(text);
  }
  throw std::runtime_error("--system needs Open MPI's ompi_info on PATH, to learn where its components are");
}

fs::path user_folder() {
  const char* home = getenv("HOME");
  if (home == nullptr || *home == '\0') throw std::runtime_error("HOME is not set");
  return fs::path(home) / ".openmpi" / "components";
}

fs::path installed_folder() { return library_folder() / "openmpi"; }

// As when rankstack was installed under Open MPI's own prefix.
bool is_installed_in(const fs::path& folder) {
  std::error_code missing;
  return fs::equivalent(folder, installed_folder(), missing);
}

void fail_on(const std::error_code& error, std::string_view action, const fs::path& path) {
  if (error) throw std::runtime_error(fmt::format("cannot {} {}: {}", action, path.native(), error.message()));
}

// Returns whether there was one.
bool remove_link(const fs::path& link) {
  std::error_code error;
  if (!fs::is_symlink(link, error)) return false;
  fs::remove(link, error);
  fail_on(error, "remove", link);
  return true;
}

void refuse_other_files(const fs::path& folder) {
  for (const char* name : component_files) {
    std::error_code missing;
    const fs::file_status status = fs::symlink_status(folder / name, missing);
    if (fs::exists(status) && !fs::is_symlink(status)) {
      throw std::runtime_error(
          fmt::format("{} is not a link that rankstack made; remove it yourself", (folder / name).native()));
    }
  }
}

}  // namespace

int enable(bool for_system) {
  const fs::path folder = for_system ? system_folder() : user_folder();
  if (!is_installed_in(folder)) {
    if (!fs::exists(installed_folder() / component_files[0])) {
      throw std::runtime_error(fmt::format("the plug-in is not in {}; run make install", installed_folder().native()));
    }
    refuse_other_files(folder);
    std::error_code error;
    fs::create_directories(folder, error);
    fail_on(error, "make", folder);
    for (const char* name : component_files) {
      remove_link(folder / name);
      fs::create_symlink(installed_folder() / name, folder / name, error);
      fail_on(error, "make", folder / name);
    }
  }
  fmt::print("Open MPI now loads rankstack from {}\n", folder.native());
  return 0;
}

int disable(bool for_system) {
  const fs::path folder = for_system ? system_folder() : user_folder();
  if (is_installed_in(folder)) {
    throw std::runtime_error(fmt::format(
        "rankstack is installed in {} itself; uninstall it, or set opal_stacktrace_enable = false", folder.native()));
  }
  refuse_other_files(folder);
  bool was_enabled = false;
  for (const char* name : component_files) was_enabled |= remove_link(folder / name);
  if (was_enabled && !for_system) {
    // Each goes only if it is now empty, and is not a link to somewhere else.
    for (const fs::path& made : {folder, folder.parent_path()}) rmdir(made.c_str());
  }
  fmt::print("{} {}\n", was_enabled ? "Removed rankstack from" : "rankstack was not enabled in", folder.native());
  return 0;
}

}  // namespace rankstack::tools
