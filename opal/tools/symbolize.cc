// `rankstack symbolize`: adds functions and lines to the frames in a log, or answers addresses.
#include <fcntl.h>
#include <fmt/format.h>
#include <malloc.h>

#include <stdexcept>

#include "mca/base/built_in.h"
#include "mca/host/symbolizer_options.h"
#include "opal/logs/filter.h"
#include "opal/tools/answer_addresses.h"
#include "opal/tools/command.h"
#include "opal/tools/debuginfod.h"
#include "opal/tools/streams.h"

namespace rankstack::tools {
namespace {

using namespace std::chrono_literals;

dwarf::SymbolizerOptions read_options(const Assignments& assignments, const logs::Places& places) {
  const std::unique_ptr<mca::Settings> settings = read_settings(assignments, print_message);
  mca::Registry registry = mca::agent_registry();
  const mca::Parameters parameters(*settings, registry);
  // The names of components from outside are not known here.
  if (parameters.text(mca::declared::component_path).empty()) parameters.check(print_message);

  // By default the heap of a thread grows a few pages at a time, with a system call for each step.
  mallopt(M_TOP_PAD, 16 << 20);
  dwarf::SymbolizerOptions options = mca::symbolizer_options(parameters);
  std::vector<std::string>& roots = options.search.roots;
  if (!places.sysroot.empty()) roots.push_back(places.sysroot + "/usr/lib/debug");
  roots.insert(roots.end(), places.folders.begin(), places.folders.end());
  options.search.fetch = fetch_from_debuginfod;
  return options;
}

void warn_if_not_text(std::string_view start, const std::string& name) {
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    print_message(name + " is in UTF-16, so no frame is found; convert it with iconv -f UTF-16 -t UTF-8");
  }
  if (start.find("]\r") != start.rfind("]\r") && start.find('\n') == std::string_view::npos &&
      start.find("[0x") != std::string_view::npos) {
    print_message(name + " ends its lines with CR alone, so frames are missed; pass it through tr '\\r' '\\n'");
  }
  if (start.starts_with("\x1f\x8b")) print_message(name + " is compressed, so no frame is found; pass it through zcat");
}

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
  const dwarf::SymbolizerOptions options = read_options(assignments, places);
  logs::BinaryFinder finder(places, options);
  logs::Annotator annotator(finder);
  int status = 0;
  if (files.empty()) files = {"-"};
  for (const std::string& file : files) {
    const safe::ScopedFd fd =
        file == "-" ? safe::ScopedFd(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)) : safe::open_file(file.c_str());
    if (fd) {
      finder.set_log_folder(std::filesystem::path(file).parent_path());
      filter_log(fd.get(), file == "-" ? "standard input" : file, annotator);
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
  const dwarf::SymbolizerOptions options = read_options(assignments, places);
  places.programs = {object};
  const logs::BinaryFinder finder(places, options);
  dwarf::Symbolizer& binary = *finder.programs().front();
  answer_addresses(binary);

  const std::string problem = binary.problem();
  if (!problem.empty() || !binary.has_debug_info()) {
    print_message(fmt::format("{}: {}", object, problem.empty() ? "no debug information" : problem));
  }
  update_caches({&binary});
  leave(0);
}

}  // namespace rankstack::tools
