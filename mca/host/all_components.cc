#include "mca/host/all_components.h"

#include <fmt/format.h>

#include <vector>

#include "mca/base/built_in.h"
#include "mca/base/loader.h"
#include "mca/base/parameters.h"
#include "util/process/isolated.h"

namespace rankstack::mca {

Registry load_all_components(const Settings& settings, safe::Deadline deadline, Complain complain) {
  Registry registry = reporter_registry();
  std::vector<std::string> paths;
  for_each_component_file(
      Parameters(settings, registry).text(declared::component_path),
      [&](const char* path) { paths.emplace_back(path); }, complain);

  std::vector<process::Task> trials;
  trials.reserve(paths.size());
  for (const std::string& path : paths) {
    trials.emplace_back([&] {
      Registry scratch;
      load_component(path.c_str(), scratch, stay_silent);
      return std::string();
    });
  }
  const std::vector<process::TaskResult> results = process::run_isolated(trials, deadline);

  for (size_t index = 0; index < paths.size(); ++index) {
    if (results[index].failure.empty()) {
      load_component(paths[index].c_str(), registry, complain);
    } else {
      complain(fmt::format("skipping {}: loading it {}", paths[index], results[index].failure));
    }
  }
  return registry;
}

}  // namespace rankstack::mca
