#include "opal/tools/log_setup.h"

#include <malloc.h>

#include "mca/base/built_in.h"
#include "mca/host/symbolizer_options.h"
#include "opal/tools/debuginfod.h"

namespace rankstack::tools {

dwarf::SymbolizerOptions symbolizer_options(const Assignments& assignments, const logs::Places& places) {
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

}  // namespace rankstack::tools
