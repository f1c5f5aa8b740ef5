// `rankstack symbolize`: adds functions and lines to the frames in a log, or answers addresses.
#include <fcntl.h>
#include <fmt/format.h>

#include <stdexcept>

#include "opal/logs/filter.h"
#include "opal/tools/answer_addresses.h"
#include "opal/tools/command.h"
#include "opal/tools/log_setup.h"
#include "opal/tools/streams.h"

namespace rankstack::tools {
namespace {

using namespace std::chrono_literals;

void filter_log(int fd, const std::string& name, logs::Annotator& annotator) {
  // Long enough for the rest of a stack to arrive, and too short to notice.
  constexpr auto pause = 100ms;
  Input input(fd, name);
  logs::Filter filter(annotator, write_output);
  std::string_view chunk = input.read();
  warn_if_not_text(chunk, name);
  for (; !chunk.empty(); chunk = input.read()) {
    filter.feed(chunk);
    if (filter.is_holding() && !input.is_ready_within(pause)) filter.flush();
  }
  filter.finish();
}

// The output is closed first, so that whoever reads it does not wait for this.
void update_caches(const std::vector<dwarf::Symbolizer*>& binaries) {
  dup2(safe::open_file("/dev/null", O_WRONLY).get(), STDOUT_FILENO);
  show_progress("writing indexes, which make the next run quick");
  try {
    for (dwarf::Symbolizer* binary : binaries) binary->update_cache();
  } catch (const std::runtime_error& error) {
    print_message(error.what());
  }
}

// Taking apart all that libdw has built would take a tenth of the run.
[[noreturn]] void leave(int status) { std::exit(status); }

}  // namespace

int symbolize_logs(const Assignments& assignments, const logs::Places& places, std::vector<std::string> files) {
  const dwarf::SymbolizerOptions options = symbolizer_options(assignments, places);
  logs::BinaryFinder finder(places, options);
  logs::Annotator annotator(finder);
  int status = 0;
  if (files.empty()) files = {"-"};
  for (const std::string& file : files) {
    if (const safe::ScopedFd fd = open_input(file)) {
      show_progress("adding lines", size_of_input(file));
      finder.set_log_folder(std::filesystem::path(file).parent_path());
      filter_log(fd.get(), name_of_input(file), annotator);
    } else {
      print_message(safe::Message("cannot read ", file, ": ", safe::Error{fd.error()}).view());
      status = 1;
    }
  }
  for (const std::string& problem : annotator.problems()) print_message(problem);
  update_caches(finder.opened());
  leave(status);
}

int symbolize_addresses(const Assignments& assignments, logs::Places places, const std::string& object) {
  const dwarf::SymbolizerOptions options = symbolizer_options(assignments, places);
  places.programs = {object};
  const logs::BinaryFinder finder(places, options);
  dwarf::Symbolizer& binary = *finder.programs().front();
  show_progress("looking up addresses", size_of_input("-"));
  answer_addresses(binary);

  const std::string problem = binary.problem();
  if (!problem.empty() || !binary.has_debug_info()) {
    print_message(fmt::format("{}: {}", object, problem.empty() ? "no debug information" : problem));
  }
  update_caches({&binary});
  leave(0);
}

}  // namespace rankstack::tools
