#include "test/support/views.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "opal/analysis/rank_ranges.h"

namespace rankstack::test {
namespace {

using nlohmann::json;

std::string ranges_of(const json& ranks) { return analysis::format_ranges(ranks.get<std::vector<int>>()); }

Words describe(const json& groups) {
  Words described;
  for (const json& group : groups) {
    Words steps;
    for (const json& frame : group["frames"]) {
      std::string text = frame["function"];
      if (frame["line"].is_number())
        text += fmt::format(" {}:{}", fs::path(frame["file"].get<std::string>()).filename().native(),
                            frame["line"].get<int>());
      steps.insert(steps.begin(), text);
    }
    if (group.contains("incomplete")) steps.insert(steps.begin(), "...");
    const std::string who =
        group["ranks"].empty() ? fmt::format("{}x", group["count"].get<int>()) : ranges_of(group["ranks"]);
    described.push_back(fmt::format("{}: {}", who, fmt::join(steps, " > ")));
  }
  return described;
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const View& view) { return stream << view.outcome; }

View view_from(Sandbox& sandbox, const Words& command) {
  const Outcome outcome = sandbox.run(command + Words{"--format", "json"});
  EXPECT_EQ(outcome.exit_code(), 0) << outcome;
  if (outcome.out.empty()) return {.outcome = outcome};
  const json view = json::parse(outcome.out);
  const json& verdict = view["verdict"];
  return {verdict["kind"].get<std::string>() + (verdict["ranks"].empty() ? "" : " " + ranges_of(verdict["ranks"])),
          verdict["summary"],
          describe(view["groups"]),
          describe(view["other_threads"]),
          ranges_of(view["not_captured"]),
          outcome};
}

std::string step(const std::string& function, const std::string& source, const std::string& mark) {
  return function + " " + line_of(source, mark);
}

std::vector<int> ready_ranks(const Sandbox& sandbox, int count) {
  std::vector<int> pids;
  for (int rank = 0; rank < count; ++rank) {
    const fs::path file = sandbox.work / fmt::format("ready.{}", rank);
    if (!eventually([&] { return read_file(file).ends_with('\n'); }))
      throw std::runtime_error(fmt::format("rank {} has not started", rank));
    pids.push_back(std::stoi(read_file(file)));
  }
  return pids;
}

std::vector<int> keepers_of(const Sandbox& sandbox) {
  std::vector<int> pids;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc")) {
    if (read_file(entry.path() / "comm") != "rankstack-keep\n") continue;
    if (read_file(entry.path() / "environ").find(sandbox.root.native()) != std::string::npos)
      pids.push_back(std::stoi(entry.path().filename()));
  }
  return pids;
}

void wait_for_keepers(const Sandbox& sandbox) {
  EXPECT_TRUE(eventually([&] { return keepers_of(sandbox).empty(); }));
}

std::string in_barrier() { return step("main", "endings.c", "barrier") + " > MPI_Barrier"; }

}  // namespace rankstack::test
