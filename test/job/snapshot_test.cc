// `rankstack snapshot` and gstack, on jobs that must then run on as if nothing had happened.
#include <fmt/format.h>
#include <unistd.h>

#include <csignal>

#include "test/support/processor.h"
#include "test/support/views.h"

namespace rankstack::test {
namespace {

using testing::EndsWith;
using testing::StartsWith;

// `groups` has each thread of sleepers.c where it waits.
void expect_all_sleepers(const Words& groups) {
  for (const std::string call : {"sleep", "pause", "poll", "select", "epoll", "semaphore", "sigwait", "read"}) {
    EXPECT_THAT(groups, Contains(HasSubstr(": " + step("in_" + call, "sleepers.c", call) + " > ")));
  }
  EXPECT_THAT(groups, Contains(EndsWith(fmt::format(": {} > {} > pause", step("in_array", "sleepers.c", "array_caller"),
                                                    step("wait_with_array", "sleepers.c", "array")))));
  // On Arm, pause saves the frame pointer.
  const std::string start = is_arm ? ": " : ": ... > ";
  EXPECT_THAT(groups, Contains(EndsWith(start + step("in_own_array", "sleepers.c", "own_array") + " > pause")));
  EXPECT_THAT(groups, Contains(EndsWith(": " + step("computes", "sleepers.c", "computes"))));
  EXPECT_THAT(groups, Contains(AllOf(HasSubstr(": " + step("in_handler", "sleepers.c", "raise")),
                                     HasSubstr(step("wait_in_handler", "sleepers.c", "handler")))));
  EXPECT_THAT(groups, Not(Contains(HasSubstr("attend"))));
}

// Each thread has counted itself just before it goes to sleep, and in the end only one never does.
void wait_until_asleep(const std::vector<int>& pids) {
  for (const int pid : pids) {
    EXPECT_TRUE(eventually([&] {
      int awake = 0;
      for (const fs::directory_entry& thread : fs::directory_iterator(fmt::format("/proc/{}/task", pid))) {
        awake += read_file(thread.path() / "stat").find(") S ") == std::string::npos ? 1 : 0;
      }
      return awake == 1;
    }));
  }
}

void expect_no_harm(Sandbox& sandbox, int pid, const Words& snapshot) {
  for (int round = 0; round < 20; ++round) EXPECT_EQ(sandbox.run(snapshot).exit_code(), 0);
  write_file(sandbox.work / "go", "");
  const Outcome outcome = sandbox.wait(pid);
  EXPECT_EQ(outcome.exit_code(), 0);
  EXPECT_EQ(outcome.err, "");
}

class Snapshot : public WayTest {
 protected:
  int start_sleeping(int ranks) {
    const int launcher =
        sandbox.start(GetParam().prepare(sandbox, ranks, {build("endings.c", GetParam().mpi), "sleep", "1"}));
    pids = ready_ranks(sandbox, ranks);
    return launcher;
  }

  // Ranks say that they are ready just before they get there.
  View view_of(int pid) {
    View view;
    eventually([&] {
      view = view_from(sandbox, {"rankstack", "snapshot", std::to_string(pid)});
      return view.groups.size() == 2 && view.groups[0].ends_with("usleep") && view.groups[1].ends_with(in_barrier());
    });
    return view;
  }

  std::vector<int> pids;
};

TEST_P(Snapshot, HasAllThreadsOfAllRanksWithoutPtraceAndHarmsNone) {
  const int launcher =
      sandbox.start(GetParam().prepare(sandbox, 2, {build("sleepers.c", GetParam().mpi, {"-O0", "-g"})}));
  wait_until_asleep(ready_ranks(sandbox, 2));
  const Words snapshot{build("without_ptrace.c"), "rankstack", "snapshot", std::to_string(launcher)};
  const View view = view_from(sandbox, snapshot);
  EXPECT_EQ(view.verdict, "running");
  expect_all_sleepers(view.other_threads);
  EXPECT_THAT(view.other_threads, Contains(StartsWith("0-1: in_epoll")));
  expect_no_harm(sandbox, launcher, snapshot);
}

TEST_P(Snapshot, PutsTheOddRankFirstWhicheverPidIsGiven) {
  const int launcher = start_sleeping(5);
  for (const int pid : {launcher, pids[3]}) {
    EXPECT_THAT(view_of(pid).groups,
                ElementsAre(AllOf(StartsWith("1: main"), EndsWith("usleep")), "0,2-4: " + in_barrier()));
  }
  write_file(sandbox.work / "go", "");
  EXPECT_EQ(sandbox.wait(launcher).exit_code(), 0);
}

TEST_P(Snapshot, NamesAStoppedRankAndLeavesItStopped) {
  // Otherwise the verdict would change with the time for which the ranks have waited.
  sandbox.set("opal_stacktrace_calls", "false");
  const int launcher = start_sleeping(3);
  view_of(launcher);
  kill(pids[2], SIGSTOP);
  const auto is_stopped = [&] {
    return read_file(fmt::format("/proc/{}/status", pids[2])).find("(stopped)") != std::string::npos;
  };
  ASSERT_TRUE(eventually(is_stopped));
  const View view = view_from(sandbox, {"rankstack", "snapshot", std::to_string(launcher)});
  EXPECT_EQ(view.verdict, "running");
  EXPECT_THAT(view.summary, ContainsRegex("Rank 2 on [^ ]+ is stopped"));
  EXPECT_THAT(view.groups, ElementsAre(StartsWith("2: "), StartsWith("0: "), StartsWith("1: ")));
  EXPECT_TRUE(is_stopped());
  kill(pids[2], SIGCONT);
  write_file(sandbox.work / "go", "");
  EXPECT_EQ(sandbox.wait(launcher).exit_code(), 0);
}

INSTANTIATE_TEST_SUITE_P(, Snapshot, testing::Values(plugin_4, plugin_5, run_mpich), testing::PrintToStringParamName());

TEST(SnapshotOfAProcess, NeedsNoAgentWherePtraceIsAllowed) {
  for (const Words& flags : {Words{"-O0", "-g"}, Words{"-O2", "-g", "-fno-omit-frame-pointer"}}) {
    Sandbox sandbox;
    const int pid = sandbox.start({build("sleepers.c", Mpi::none, flags), "51"});
    wait_until_asleep(ready_ranks(sandbox, 1));
    const Words snapshot{"rankstack", "snapshot", std::to_string(pid)};
    if (getuid() != 0 && sandbox.run(snapshot).exit_code() != 0) GTEST_SKIP() << "ptrace is not allowed here";
    const View view = view_from(sandbox, snapshot);
    expect_all_sleepers(view.groups);
    int threads = 0;
    for (const std::string& group : view.groups) threads += std::stoi(group);
    EXPECT_EQ(threads, 65);
    EXPECT_THAT(sandbox.run(Words{build("without_ptrace.c")} + snapshot).out,
                HasSubstr("it was running, and could not be captured"));
    expect_no_harm(sandbox, pid, snapshot);
  }
}

TEST(SnapshotOfAProcess, NeedsNoPtraceUnderRankstackRun) {
  Sandbox sandbox;
  const int pid = sandbox.start({"rankstack", "run", build("sleepers.c")});
  wait_until_asleep(ready_ranks(sandbox, 1));
  const Words snapshot{build("without_ptrace.c"), "rankstack", "snapshot", std::to_string(pid)};
  expect_all_sleepers(view_from(sandbox, snapshot).groups);
  expect_no_harm(sandbox, pid, snapshot);
}

TEST(SnapshotOfAProcess, SaysSoIfThereIsNone) {
  const Outcome outcome = Sandbox().run({"rankstack", "snapshot", "2147483647"});
  EXPECT_EQ(outcome.exit_code(), 1);
  EXPECT_EQ(outcome.err, "rankstack: there is no process 2147483647\n");
}

// Each has a user, a network and a list of processes to itself.
class SnapshotAlone : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_WITHOUT(Mpi::openmpi4);
    if (getuid() != 0) GTEST_SKIP() << "namespaces and a second user need root";
  }

  Outcome run(const std::string& script) {
    const std::string functions = R"(
      start() { mkdir $1; (cd $1; exec mpirun.openmpi --oversubscribe -n 3 "${@:2}" 1) & until [ $(ls $1 | grep -c ready) = 3 ]; do sleep 0.01; done; }
      program=$0; )";
    return sandbox.run({source_folder() / "test/support/two-hosts", "setpriv", "--reuid=65534", "--regid=65534",
                        "--clear-groups", "bash", "-c",
                        functions + script + "; for job in */; do touch $job/go; done; wait",
                        build("endings.c", Mpi::openmpi4)});
  }

  Sandbox sandbox;
};

TEST_F(SnapshotAlone, FindsTheOneJobAndRefusesToGuessAmongTwo) {
  // Otherwise the verdict would change with the time for which the ranks have waited.
  sandbox.set("opal_stacktrace_calls", "false");
  const Outcome outcome = run(R"(rankstack snapshot; start one rankstack run $program sleep; rankstack snapshot
                                 start two $program sleep; rankstack snapshot; echo $?)");
  EXPECT_THAT(outcome.out, AllOf(StartsWith("Verdict: running. Nothing has failed. Ranks 0-2 on near are running"),
                                 EndsWith("\n1\n")));
  EXPECT_THAT(
      outcome.err,
      MatchesRegex(
          "rankstack: no job of yours is running.*\nrankstack: 2 jobs are running here; choose one by a PID: .*"));
}

// The kernel then refuses ptrace, and all of /proc that needs it.
TEST_F(SnapshotAlone, WorksOnRanksThatTheirOwnUserMayNotRead) {
  // Otherwise the verdict would change with the time for which the ranks have waited.
  sandbox.set("opal_stacktrace_calls", "false");
  const Outcome outcome = run(R"(start one rankstack run $program is_undumpable; cat /proc/$(cat one/ready.1)/maps
                                 until rankstack snapshot | tee view | grep -q usleep; do :; done; cat view)");
  EXPECT_THAT(outcome.err, HasSubstr("maps: Permission denied"));
  EXPECT_THAT(outcome.out, AllOf(HasSubstr(line_of("endings.c", "sleep")), HasSubstr("Ranks 0-2 on near are running")));
}

using Gstack = WayTest;

TEST_P(Gstack, ServesMpirunsTimeoutOnceItIsOnPath) {
  EXPECT_FALSE(fs::exists(installed().bindir / "gstack"));
  sandbox.environment["PATH"].insert(0, installed().libdir.native() + "/rankstack/bin:");
  // The timeout cannot wait for the ranks to get there, so it is made longer until they have.
  for (int seconds = 2; seconds <= 8 && sandbox.input.find("usleep") == std::string::npos; seconds *= 4) {
    const Outcome outcome =
        run_job(3, "endings.c", {"sleep", "1"}, {"--timeout", std::to_string(seconds), "--get-stack-traces"});
    sandbox.input = outcome.out + outcome.err;
    sandbox.run({"sh", "-c", "rm *"});
  }
  EXPECT_THAT(sandbox.input,
              ContainsRegex("#[0-9]+ +0x[0-9a-f]{16} in main \\(\\) at .*" + line_of("endings.c", "barrier")));
  const View view = view_from(sandbox, {"rankstack", "report", "-"});
  EXPECT_EQ(view.verdict, "terminated 0-2") << sandbox.input;
  EXPECT_EQ(view.outcome.err, "");
  EXPECT_THAT(view.groups, ElementsAre(StartsWith("1: main"), "0,2: " + in_barrier())) << sandbox.input;
}

INSTANTIATE_TEST_SUITE_P(, Gstack, testing::Values(plugin_4, plugin_5, Way{Mpi::openmpi4}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace rankstack::test
