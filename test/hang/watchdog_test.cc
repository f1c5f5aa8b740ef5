// The watchdog, and the verdict on a hang that something else then ends.
#include <fmt/format.h>
#include <unistd.h>

#include "test/support/hung_jobs.h"

namespace rankstack::test {
namespace {

class Watchdog : public HungJobsByWay {
 protected:
  void SetUp() override {
    HungJobsByWay::SetUp();
    sandbox.set("opal_stacktrace_hang_timeout", "2");
  }

  void start_case(const std::string& how) { start(GetParam(), {build_hangs(GetParam().mpi), how}); }
  size_t reports() const { return count(sandbox.stderr_so_far(job), "*** End of summary"); }

  View view_of_log(const Outcome& outcome) {
    write_file(sandbox.root / "job.log", outcome.err);
    return view_from(sandbox, {"rankstack", "report", sandbox.root / "job.log"});
  }
};

TEST_P(Watchdog, NamesTheDeadlockAndEndsTheJob) {
  sandbox.set("opal_stacktrace_hang_action", "ABORT");
  start_case("tags");
  const Outcome outcome = sandbox.wait(job);
  EXPECT_GT(outcome.exit_code(), 0);
  EXPECT_EQ(count(outcome.err, "*** End of"), 1) << outcome;
  EXPECT_THAT(
      outcome.err,
      HasSubstr("] Deadlock: ranks 1 and 3 wait for each other; ranks 0 and 2 wait behind them in MPI_Barrier."));
  EXPECT_THAT(outcome.err, ContainsRegex("rank 3 +MPI_Ssend +to 1, tag 8, communicator \"rows\", 4 bytes +[^ ]*" +
                                         line_of("hangs.c", "tags_send")));
  EXPECT_THAT(sandbox.files(), testing::Each(testing::StartsWith("ready.")));
  const View view = view_of_log(outcome);
  EXPECT_EQ(view.verdict, "deadlock 1,3") << view;
  EXPECT_THAT(view.outcome.out,
              AllOf(HasSubstr(R"("cycle":[1,3])"), HasSubstr(line_of("hangs.c", "tags_send") + R"(","cause":true)")));
}

TEST_P(Watchdog, EndsEvenAStoppedRankAndKeepsItsOwnVerdict) {
  sandbox.set("opal_stacktrace_hang_action", "abort");
  sandbox.set("opal_stacktrace_output", "file");
  sandbox.set("opal_stacktrace_peers", GetParam().mpi == Mpi::mpich ? "false" : "true");
  start_case("stopped");
  const Outcome outcome = sandbox.wait(job);
  wait_for_keepers(sandbox);
  EXPECT_GT(outcome.exit_code(), 0);
  EXPECT_THAT(outcome.err, HasSubstr("rankstack: Stalled: rank 2 is stopped"));
  EXPECT_THAT(report_files(sandbox.work), IsEmpty());
  EXPECT_EQ(view_from(sandbox).verdict, "stalled 2");
}

TEST_P(Watchdog, ReportsEachHangOnceAndLetsTheJobFinish) {
  start_case("slow_twice");
  ASSERT_TRUE(eventually([&] { return reports() == 1; }));
  // Until several periods have passed, by the job's own account.
  EXPECT_TRUE(
      eventually([&] { return testing::Value(snapshot().summary, ContainsRegex("up to ([4-9]|[1-9][0-9])")); }));
  EXPECT_EQ(reports(), 1);
  let_go();
  ASSERT_TRUE(eventually([&] { return reports() == 2; }));
  let_go("go-again");
  const Outcome outcome = sandbox.wait(job);
  EXPECT_EQ(outcome.exit_code(), 0) << outcome;
  EXPECT_EQ(count(outcome.err, "*** End of"), 2);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("Verdict: stalled of rank 2"), HasSubstr("Verdict: stalled of rank 1")));
  EXPECT_EQ(view_of_log(outcome).verdict, "stalled 1");
}

TEST_P(Watchdog, CountsPollingAsWaiting) {
  sandbox.set("opal_stacktrace_hang_action", "abort");
  // A script that would go on and succeed must not hide that the job was ended.
  start(Way{GetParam().mpi}, {"sh", "-c", "rankstack run $0 polling_each_other; true", build_hangs(GetParam().mpi)});
  const Outcome outcome = sandbox.wait(job);
  EXPECT_GT(outcome.exit_code(), 0);
  const View view = view_of_log(outcome);
  EXPECT_EQ(view.verdict, "waiting 0-3");
  EXPECT_THAT(view.summary, HasSubstr("The tags differ"));
}

INSTANTIATE_TEST_SUITE_P(, Watchdog, testing::Values(run_4, both_5, run_mpich), testing::PrintToStringParamName());

using WatchdogOnce = Watchdog;

TEST_P(WatchdogOnce, LeavesHealthyJobsAlone) {
  sandbox.set("opal_stacktrace_hang_action", "abort");
  for (const char* how : {"busy", "overlap", "jump"}) {
    start_case(how);
    const Outcome outcome = sandbox.wait(job);
    EXPECT_EQ(outcome.exit_code(), 0) << how << outcome;
    EXPECT_EQ(outcome.err, "");
  }
}

TEST_P(WatchdogOnce, DoesNotCountTheTimeOfASuspension) {
  sandbox.set("opal_stacktrace_hang_action", "abort");
  start_case("slow");
  const std::vector<int> pids = ready_ranks(sandbox, 4);
  // Until they are in the barrier.
  eventually([&] {
    return testing::Value(snapshot().groups,
                          Contains(testing::StartsWith("0-1,3: " + step("main", "hangs.c", "barrier"))));
  });
  for (const int pid : pids) kill(pid, SIGSTOP);
  usleep(2'500'000);
  for (const int rank : {0, 1, 3}) kill(pids[rank], SIGCONT);
  // A sample is answered by the watchdog's own thread, after it has looked.
  snapshot();
  let_go();
  kill(pids[2], SIGCONT);
  const Outcome outcome = sandbox.wait(job);
  EXPECT_EQ(outcome.exit_code(), 0) << outcome;
}

TEST_P(WatchdogOnce, KeepsItsVerdictAtATimeLimitButNotAtACrash) {
  sandbox.environment.erase("OMPI_MCA_odls_base_sigkill_timeout");
  for (const char* sink : {"stderr", "file"}) {
    sandbox.set("opal_stacktrace_output", sink);
    const bool is_to_file = sink == std::string_view("file");
    for (const bool crashes : {false, true}) {
      start_case("slow_crash");
      ASSERT_TRUE(eventually([&] {
        return is_to_file ? testing::Value(sandbox.files(), Contains(HasSubstr(".jsonl"))) : reports() == 1;
      }));
      if (crashes) let_go();
      const Outcome outcome = crashes ? sandbox.wait(job) : terminate();
      const View view = is_to_file ? view_from(sandbox) : view_of_log(outcome);
      EXPECT_EQ(view.verdict, crashes ? "crash 2" : "stalled 2") << view << outcome;
      sandbox.run({"sh", "-c", "rm *"});
    }
  }
}

TEST_P(WatchdogOnce, IsNotNeededToNameADeadlockAtATimeLimit) {
  sandbox.set("opal_stacktrace_hang_timeout", "0");
  sandbox.environment.erase("OMPI_MCA_odls_base_sigkill_timeout");
  start_case("head_to_head");
  settle_on("deadlock 1,3");
  const View view = view_of_log(terminate());
  EXPECT_EQ(view.verdict, "deadlock 1,3") << view;
  EXPECT_THAT(view.summary, HasSubstr("terminated"));

  // A job that was merely slow is not to blame for its time limit.
  sandbox.set("opal_stacktrace_output", "file");
  start_case("slow");
  settle_on("stalled 2");
  terminate();
  EXPECT_EQ(view_from(sandbox).verdict, "terminated 0-3");
}

TEST_P(WatchdogOnce, WorksWithoutALauncher) {
  SKIP_WITHOUT(Mpi::mpich);
  sandbox.set("opal_stacktrace_hang_action", "abort");
  const Outcome outcome = sandbox.run({"rankstack", "run", build("mpi_calls.c", Mpi::mpich), "bad", "and hang"});
  EXPECT_EQ(outcome.signal(), SIGKILL);
  EXPECT_THAT(outcome.err, HasSubstr("Deadlock: rank 0 waits in MPI_Recv for itself."));
}

TEST_P(WatchdogOnce, SaysOnceWhenItCannotWork) {
  let_go();
  sandbox.set("opal_stacktrace_calls", "false");
  start_case("slow");
  EXPECT_EQ(sandbox.wait(job).err,
            "rankstack: opal_stacktrace_hang_timeout has no effect, since opal_stacktrace_calls is false\n");
  sandbox.set("opal_stacktrace_calls", "true");
  start(plugin_4, {build_hangs(Mpi::openmpi4), "slow"});
  EXPECT_EQ(count(sandbox.wait(job).err, "calls are tracked only under rankstack run"), 1);
}

INSTANTIATE_TEST_SUITE_P(, WatchdogOnce, testing::Values(run_4), testing::PrintToStringParamName());

}  // namespace
}  // namespace rankstack::test
