// For tests of the probes.
#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "test/support/views.h"

namespace rankstack::test {

// What follows "PROBE: " in each of its lines, in a report or in the output of `rankstack probe`.
inline Words lines_of(const std::string& probe, const std::string& text) {
  Words found;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with('[')) line.erase(0, line.find("] ") + 2);
    if (line.starts_with(probe + ": ")) found.push_back(line.substr(probe.size() + 2));
  }
  return found;
}

// The first line of the one record in the working folder.
inline nlohmann::json only_record(const Sandbox& sandbox) {
  Words names = sandbox.files();
  std::erase_if(names, [](const std::string& name) { return !name.ends_with(".jsonl"); });
  EXPECT_THAT(names, SizeIs(1));
  const std::string text = read_file(sandbox.work / names.at(0));
  return nlohmann::json::parse(text.substr(0, text.find('\n')));
}

// The process that holds a baseline keeps only this variable.
inline void mark_holders(Sandbox& sandbox) { sandbox.environment["LD_LIBRARY_PATH"] = sandbox.home; }

// `holders` counts those that are so marked, and `await_baseline [NODES]` waits until they have taken theirs.
inline constexpr const char* baseline_functions = R"sh(
  holders() {
    grep -lsa "$HOME" /dev/null \
      $(grep -lsx rankstack-base /proc/[0-9]*/comm | sed s/comm/environ/) | wc -l
  }
  await_baseline() { until [ $(holders) -ge ${1:-1} ]; do sleep 0.02; done; }
  await_no_holder() { until [ $(holders) = 0 ]; do sleep 0.02; done; }
  export -f holders await_baseline
)sh";

}  // namespace rankstack::test
