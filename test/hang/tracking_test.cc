// Tracking calls changes nothing for the program, in any language and beside other tools, and keeps its counts right.
#include <fmt/format.h>

#include <algorithm>
#include <regex>
#include <sstream>

#include "opal/pmpi/safe/functions.h"
#include "test/support/hung_jobs.h"

namespace rankstack::test {
namespace {

Words sorted_lines(const std::string& text) {
  Words lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  std::ranges::sort(lines);
  return lines;
}

class Tracking : public HungJobsByWay {
 protected:
  Words calls(const Words& arguments) const { return Words{build("mpi_calls.c", GetParam().mpi)} + arguments; }

  Outcome run(const Words& program, bool is_tracked = true, int ranks = 2) {
    return sandbox.run(Way{GetParam().mpi, false, is_tracked}.prepare(sandbox, ranks, program));
  }
};

TEST_P(Tracking, LeavesResultsAndErrorsAsTheyAre) {
  for (const char* how : {"all", "bad"}) {
    const Outcome bare = run(calls({how}), false);
    const Outcome tracked = run(calls({how}));
    EXPECT_EQ(tracked.exit_code(), 0) << tracked;
    EXPECT_GT(sorted_lines(bare.out).size(), 10) << bare;
    EXPECT_EQ(sorted_lines(tracked.out), sorted_lines(bare.out));
  }
  const Outcome bare = run(calls({"fatal"}), false, 1);
  EXPECT_NE(bare.exit_code(), 0);
  const Outcome tracked = run(calls({"fatal"}), true, 1);
  EXPECT_EQ(tracked.exit_code(), bare.exit_code());
  EXPECT_THAT(tracked.err, HasSubstr("rank 0  MPI_Send to 0, tag 1"));
}

TEST_P(Tracking, KeepsCountThroughEveryKindOfCall) {
  for (const char* how : {"all", "bad", "threads"}) {
    start(GetParam(), calls({how, "and hang"}), 2);
    EXPECT_THAT(settle_on("deadlock 0-1").outcome.out, HasSubstr(R"("peer":1,"tag":"any","bytes":24)")) << how;
    terminate();
  }
}

TEST_P(Tracking, NeedsNoMoreMemoryForMoreCalls) {
  sandbox.set("mpi_yield_when_idle", "1");
  // With one rank, MPI itself is steady, and nobody waits for a processor.
  const Outcome outcome = run(calls({"churn"}), true, 1);
  ASSERT_EQ(outcome.exit_code(), 0) << outcome;
  EXPECT_LT(std::stoi(outcome.out), 32) << "pages";
}

TEST_P(Tracking, WorksFromEachFortranBinding) {
  for (const char* binding : {"-DHEADER", "-DMODULE", "-DF08"}) {
    start(GetParam(), {build("hangs.F90", GetParam().mpi, {"-O2", "-g", binding})});
    const View view = settle_on("deadlock 1,3", "The tags differ");
    EXPECT_THAT(view.outcome.out, ContainsRegex(R"(from 3, tag 7, communicator ..rows.., 40 bytes","place":"[^"]*)" +
                                                line_of("hangs.F90", "receive")));
    terminate();
  }
}

TEST_P(Tracking, WorksBesideAnotherTool) {
  const Mpi mpi = GetParam().mpi;
  const std::string tool = build("profiler.c", mpi, {"-O2", "-shared", "-fPIC"});
  const std::string program = build_hangs(mpi);
  const std::string linked = build("hangs.c", mpi, {"-O2", "-g", source_folder() / "test/programs/profiler.c"});
  const auto preloading = [&](const std::string& list) {
    return Words{"sh", "-c", fmt::format("LD_PRELOAD={} exec \"$@\"", list), "sh", program};
  };
  for (const Words& command : {preloading(tool + ":$LD_PRELOAD"), preloading("$LD_PRELOAD:" + tool), Words{linked}}) {
    start(GetParam(), command + Words{"head_to_head"});
    settle_on("deadlock 1,3");
    EXPECT_EQ(count(terminate().out, "profiler: receive of tag 7"), 2);
  }
  let_go();
  EXPECT_EQ(count(run(preloading("$LD_PRELOAD:" + tool) + Words{"slow"}, true, 4).out, "profiler: 8 barriers"), 4);
}

TEST_P(Tracking, ShowsEachRanksCallInACrashReport) {
  start(GetParam(), {build_hangs(GetParam().mpi), "bad_buffer"});
  ready_ranks(sandbox, 4);
  settle_on("stalled 2", "ranks 0-1,3 have waited");
  let_go();
  const Outcome outcome = sandbox.wait(job);
  write_file(sandbox.work / "job.log", outcome.err);
  for (const std::string& text : {outcome.err, sandbox.run({"rankstack", "report", "job.log"}).out}) {
    EXPECT_THAT(text, ContainsRegex("rank 2 +MPI_Send +to 3, tag 4, communicator \"MPI_COMM_WORLD\", 4 bytes"));
    EXPECT_THAT(text, ContainsRegex("ranks 0-1,3 +MPI_Barrier communicator \"MPI_COMM_WORLD\", collective 2"));
  }
  EXPECT_EQ(view_from(sandbox, {"rankstack", "report", "job.log"}).verdict, "crash 2");
}

INSTANTIATE_TEST_SUITE_P(, Tracking, testing::Values(run_4, run_5, run_mpich), testing::PrintToStringParamName());

using BusyJob = HungJobs;

TEST_F(BusyJob, IsRunningAndShowsCallsThatDoNotLast) {
  SKIP_WITHOUT(Mpi::openmpi4);
  start(run_4, {build_hangs(Mpi::openmpi4), "chatter"});
  ready_ranks(sandbox, 4);
  EXPECT_TRUE(eventually([&] {
    const View view = settle_on("running");
    return HasFailure() || view.outcome.out.find(R"({"function":"MPI_Allreduce","bytes":4)") != std::string::npos;
  }));
  let_go();
  EXPECT_EQ(sandbox.wait(job).exit_code(), 0);
}

using Mpi4py = HungJobs;

TEST_F(Mpi4py, IsFoundDeadlockedUnlessItHasAnotherThread) {
  SKIP_WITHOUT(Mpi::openmpi4);
  SKIP_WITHOUT("../lib/python3/dist-packages/mpi4py");
  const Words script{"/usr/bin/python3", source_folder() / "test/programs/hangs.py"};
  start(run_4, script);
  settle_on("deadlock 1,3");
  terminate();
  start(run_4, script + Words{"with a thread"});
  settle_on("waiting 0-3", "rank 1 has a thread that may yet send");
  terminate();
}

TEST(UnknownMpi, IsLeftAlone) {
  Sandbox sandbox;
  sandbox.set("opal_stacktrace_hang_timeout", "5");
  const std::string library = build("fake_mpi.c", Mpi::none, {"-O2", "-shared", "-fPIC", "-DLIBRARY"});
  const Outcome outcome = sandbox.run({"rankstack", "run", build("fake_mpi.c", Mpi::none, {"-O2", library})});
  EXPECT_EQ(outcome.exit_code(), 0);
  EXPECT_EQ(outcome.out, "1 2 3 4 5 6 7 8 9 10 11 1099511627776\n38 24\n");
  EXPECT_THAT(outcome.err, HasSubstr("opal_stacktrace_hang_timeout has no effect"));
}

// A wrong letter would have the agent read an argument as something else.
TEST(FunctionTable, AgreesWithTheHeaderOfMpich) {
  SKIP_WITHOUT(Mpi::mpich);
  Sandbox sandbox;
  write_file(sandbox.work / "header.c", "#include <mpi.h>\n");
  const std::string header = sandbox.run({tool_of(Mpi::mpich, "mpicc"), "-E", "-P", "header.c"}).out;
  const std::map<char, std::regex> parameters = [] {
    std::map<char, std::regex> all;
    for (const auto& [letters, pattern] :
         std::map<std::string, std::string>{{".", ".*"},
                                            {"nN", "int \\w*count"},
                                            {"tT", "MPI_Datatype \\w+"},
                                            {"pP", "int (dest|source|root|rank)"},
                                            {"gG", "int \\w*tag"},
                                            {"c", "MPI_Comm \\w+"},
                                            {"w", "MPI_Win win"},
                                            {"f", "MPI_File fh"},
                                            {"C", "MPI_Comm \\*\\w+"},
                                            {"W", "MPI_Win \\*win"},
                                            {"F", "MPI_File \\*fh"},
                                            {"q", "MPI_Request (\\*request|\\w+\\[\\])"},
                                            {"k", "int \\w*count"},
                                            {"r", "MPI_Request request"},
                                            {"s", "MPI_Status (\\*\\w+|\\w+\\[\\])"},
                                            {"b", "int \\*flag"},
                                            {"i", "int (\\*indx|array_of_indices\\[\\])"},
                                            {"m", "int \\*outcount"},
                                            {"x", "const char \\*\\w*name"},
                                            {"l", "int lock_type"},
                                            {"a", "int assert"},
                                            {"D", "MPI_Datatype \\*\\w+"}}) {
      for (const char letter : letters) all.emplace(letter, std::regex("\\s*" + pattern + "\\s*"));
    }
    return all;
  }();
  for (const pmpi::Function& function : pmpi::functions) {
    const size_t start = header.find(fmt::format("int {}(", function.name.data()));
    ASSERT_NE(start, std::string::npos) << function.name.data();
    const size_t open = header.find('(', start) + 1;
    std::istringstream list(header.substr(open, header.find(')', open) - open));
    std::string parameter;
    for (const char letter : std::string_view(function.letters.data())) {
      ASSERT_TRUE(std::getline(list, parameter, ',')) << function.name.data();
      EXPECT_TRUE(std::regex_match(parameter, parameters.at(letter)))
          << function.name.data() << ": " << letter << " is " << parameter;
    }
    EXPECT_FALSE(std::getline(list, parameter, ',')) << function.name.data();
  }
}

}  // namespace
}  // namespace rankstack::test
