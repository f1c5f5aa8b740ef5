// What the commands of `rankstack` share. Each returns its exit status, or throws for a message and status 1.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "mca/base/parameters.h"
#include "opal/logs/placement/binary_finder.h"
#include "opal/tools/progress.h"
#include "util/safe/io.h"
#include "util/safe/text.h"

namespace rankstack::tools {

// From --mca NAME VALUE.
using Assignments = std::vector<std::pair<std::string, std::string>>;

// From --format and -o.
struct ViewChoice {
  std::string format = "text";
  std::string file;
};

// `command` ends with a null.
int run(const Assignments& assignments, char** command);
int info(const Assignments& assignments, bool is_parsable);
int symbolize_logs(const Assignments& assignments, const logs::Places& places, std::vector<std::string> files);
int symbolize_addresses(const Assignments& assignments, logs::Places places, const std::string& object);
int report(const Assignments& assignments, const logs::Places& places, const std::vector<std::string>& paths,
           const ViewChoice& choice, const std::string& job);
// With a folder, the record is saved there and nothing is shown.
int snapshot(const Assignments& assignments, std::optional<int> pid, const ViewChoice& choice,
             const std::string& folder);
int gstack(int pid);
int probe(const Assignments& assignments, bool is_json);
int enable(bool for_system);
int disable(bool for_system);

inline constexpr auto print_message = [](std::string_view message) {
  const ScopedNoProgress in_the_way;
  safe::print_message(2, message);
};

// Found from where this program is, so that the prefix can be moved.
std::filesystem::path library_folder();

// Adds those of the environment and the command line to those of the files. Here, signals may be given by name.
void add_own_settings(const Assignments& assignments, mca::Settings& settings, mca::Complain complain);
// From all three.
std::unique_ptr<mca::Settings> read_settings(const Assignments& assignments, mca::Complain complain);

// The checked parameters of a command that calls components, those from outside included.
struct Setup {
  explicit Setup(const Assignments& assignments);
  Setup(const Setup&) = delete;
  Setup& operator=(const Setup&) = delete;

  std::unique_ptr<mca::Settings> settings;
  mca::Registry registry;
  mca::Parameters parameters;
};

}  // namespace rankstack::tools
