// What a healthy job asks of the file systems that a cluster shares, counted by strace.
#include <unistd.h>

#include <csignal>
#include <map>
#include <regex>
#include <sstream>

#include "test/support/jobs.h"
#include "test/support/reports.h"

namespace rankstack::test {
namespace {

class LookUps : public WayTest {
 protected:
  // How often the ranks of a job name each file of the home folder, the working folder and the site's parameters.
  std::map<std::string, int> trace_job(const Way& way, int ranks) {
    Words command = way.prepare(sandbox, ranks, {"./solver", "-1"});
    const Words strace{"strace", "-ff", "-e", "trace=%file", "-o", sandbox.root / "trace/rank"};
    command.insert(std::ranges::find(command, way.has_run ? "rankstack" : "./solver"), strace.begin(), strace.end());
    fs::remove_all(sandbox.root / "trace");
    fs::create_directory(sandbox.root / "trace");
    const Outcome outcome = sandbox.run(command);
    EXPECT_EQ(outcome.exit_code(), 0) << outcome;

    const std::regex call(R"re(^(?!getcwd|execve)\w+\([^"]*"([^"]+)")re");
    std::map<std::string, int> counts;
    for (const fs::path& trace : fs::directory_iterator(sandbox.root / "trace")) {
      std::istringstream lines(read_file(trace));
      std::smatch found;
      for (std::string line; std::getline(lines, line);) {
        if (std::regex_search(line, found, call) && is_shared(found[1])) ++counts[found[1]];
      }
    }
    return counts;
  }

  bool is_shared(const std::string& path) const {
    const bool is_loading_rankstack = path.find("/.openmpi/components") != std::string::npos;
    return !is_loading_rankstack &&
           (path.starts_with(sandbox.home.native()) || path.starts_with(sandbox.work.native()) ||
            path.starts_with("./") || path.find("mca-params") != std::string::npos);
  }
};

TEST_P(LookUps, DoNotGrowWithTheRanksOfANode) {
  SKIP_WITHOUT("strace");
  constexpr int ranks = 6;
  fs::copy_file(build("one_rank.c", GetParam().mpi), sandbox.work / "solver");
  write_file(sandbox.home / ".openmpi/mca-params.conf", "opal_stacktrace_timeout = 20\n");
  std::map<std::string, int> stock = trace_job({GetParam().mpi}, ranks);
  const std::map<std::string, int> ours = trace_job(GetParam(), ranks);
  const std::string parameters = sandbox.home / ".openmpi/mca-params.conf";
  EXPECT_GT(ours.at(parameters), stock[parameters]);
  // The first rank looks at the program, and for a user other than root at its capabilities too. Rank 0 reads the
  // parameters itself, to complain of them.
  const int looks_at_program = getuid() == 0 ? 3 : 4;
  for (const auto& [path, count] : ours)
    EXPECT_LE(count - stock[path], path == "./solver" ? looks_at_program : 2) << path;
}

TEST_P(LookUps, GiveEachRankWhatTheFilesSay) {
  write_file(sandbox.home / ".openmpi/mca-params.conf", "OPAL_STACKTRACE_OUTPUT = file:~/told\r\n");
  for (const std::string rank : {"1", "3"}) {
    run_job(4, "one_rank.c", {rank});
    EXPECT_THAT(report_files(sandbox.home, "told"), Contains(testing::StartsWith("told." + rank + ".")));
  }
}

INSTANTIATE_TEST_SUITE_P(, LookUps, testing::Values(plugin_4, plugin_5, run_4, run_mpich),
                         [](const auto& test) { return test.param.name(); });

// With Slurm's variables, set by hand.
TEST(SharedFiles, AreNotTakenFromARankWithOtherFilesOrFromAnEarlierJob) {
  Sandbox sandbox;
  sandbox.environment.insert({{"SLURM_JOB_ID", "7"}, {"SLURM_STEP_ID", "0"}, {"SLURM_STEP_NUM_TASKS", "9"}});
  const auto start_rank = [&](const std::string& rank, const std::string& script) {
    sandbox.environment["SLURM_PROCID"] = rank;
    return sandbox.start({"rankstack", "run", "sh", "-c", "printenv OMPI_MCA_opal_stacktrace_timeout; " + script});
  };
  const fs::path file = sandbox.home / ".openmpi/mca-params.conf";
  write_file(file, "opal_stacktrace_timeout = 11\n");
  const int first = start_rank("1", ": >ready; exec sleep 100");
  ASSERT_TRUE(eventually([&] { return fs::exists(sandbox.work / "ready"); }));

  write_file(sandbox.root / "other/.openmpi/mca-params.conf", "opal_stacktrace_timeout = 22\n");
  sandbox.environment["HOME"] = sandbox.root / "other";
  EXPECT_EQ(sandbox.wait(start_rank("2", "")).out, "22\n");

  kill(first, SIGKILL);
  EXPECT_EQ(sandbox.wait(first).out, "11\n");
  write_file(file, "opal_stacktrace_timeout = 33\n");
  sandbox.environment["HOME"] = sandbox.home;
  EXPECT_EQ(sandbox.wait(start_rank("2", "")).out, "33\n");
}

}  // namespace
}  // namespace rankstack::test
