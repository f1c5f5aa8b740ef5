// Each way in which a job can end on one node, and the verdict on it.
#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "test/support/views.h"

namespace rankstack::test {
namespace {

using testing::EndsWith;
using testing::StartsWith;

std::string in_end_the_job(const std::string& mark) {
  return step("main", "endings.c", "end") + " > " + step("end_the_job", "endings.c", mark);
}

class Ending : public WayTest {
 protected:
  Ending() { sandbox.set("opal_stacktrace_output", "file"); }

  bool is_hydra() const { return GetParam().mpi == Mpi::mpich; }

  int start(const std::string& how, int ranks = 4) {
    const int launcher =
        sandbox.start(GetParam().prepare(sandbox, ranks, {build("endings.c", GetParam().mpi), how, "2"}));
    pids = ready_ranks(sandbox, ranks);
    // A snapshot shows when all have got to where they will stay.
    EXPECT_TRUE(eventually([&] {
      const Words groups = view_from(sandbox, {"rankstack", "snapshot", std::to_string(launcher)}).groups;
      return groups.size() == 2 && groups[0].ends_with("usleep") && groups[1].ends_with(in_barrier());
    }));
    return launcher;
  }

  Outcome terminate_ranks(const std::string& how) {
    sandbox.environment.erase("OMPI_MCA_odls_base_sigkill_timeout");
    const int launcher = start(how);
    for (const int pid : pids) kill(pid, SIGTERM);
    return sandbox.wait(launcher);
  }

  Words left_behind() const {
    Words names = sandbox.files();
    std::erase_if(names, [](const std::string& name) { return !name.starts_with("stacktrace"); });
    return names;
  }

  std::vector<int> pids;
};

TEST_P(Ending, CrashSaysWhereTheOtherRanksWere) {
  run_job(4, "endings.c", {"crash", "2"});
  EXPECT_THAT(only_report(sandbox), ContainsRegex("\\] Ranks 0-1,3 on this node: MPI_Barrier, called from main at .*" +
                                                  line_of("endings.c", "barrier") + "\n"));
  const View view = view_from(sandbox);
  EXPECT_EQ(view.verdict, "crash 2");
  EXPECT_THAT(view.groups, ElementsAre("2: " + in_end_the_job("crash"), "0-1,3: " + in_barrier()));
}

TEST_P(Ending, AbortKeepsItsStackCodeAndStatus) {
  EXPECT_EQ(run_job(4, "endings.c", {"abort", "2"}).exit_code(), 3);
  ASSERT_THAT(report_files(sandbox.work), ElementsAre(StartsWith("stacktrace.2.")));
  EXPECT_THAT(read_file(sandbox.work / report_files(sandbox.work)[0]),
              AllOf(HasSubstr("] Abort: MPI_Abort, error code 3\n"), HasSubstr(line_of("endings.c", "abort")),
                    Not(HasSubstr("librankstack"))));
  const View view = view_from(sandbox);
  EXPECT_EQ(view.verdict, "abort 2");
  EXPECT_THAT(view.groups, ElementsAre("2: " + in_end_the_job("abort") + " > MPI_Abort", "0-1,3: " + in_barrier()));
}

TEST_P(Ending, FatalErrorNamesItsCall) {
  const Outcome outcome = run_job(4, "endings.c", {"fatal", "2"});
  EXPECT_EQ(outcome.exit_code(), 6) << "MPI_ERR_RANK in all three\n" << outcome;
  const View view = view_from(sandbox);
  EXPECT_EQ(view.verdict, "abort 2");
  EXPECT_THAT(view.summary, HasSubstr("fatal MPI error"));
  EXPECT_THAT(view.groups, ElementsAre("2: " + in_end_the_job("fatal") + " > MPI_Send", "0-1,3: " + in_barrier()));
}

TEST_P(Ending, RanksThatAllAbortShareTheBlame) {
  run_job(4, "endings.c", {"abort", "all"});
  EXPECT_EQ(view_from(sandbox).verdict, "abort 0-3");
}

TEST_P(Ending, ExitWithoutFinalizeKeepsItsStackAndStatus) {
  for (const auto& [how, status] : {std::pair("exit", 5), std::pair("exit_now", 6)}) {
    run_job(4, "endings.c", {how, "2"});
    const View view = view_from(sandbox);
    EXPECT_EQ(view.verdict, "exited 2");
    EXPECT_THAT(view.summary, HasSubstr(fmt::format("with status {}", status)));
    EXPECT_THAT(view.groups, ElementsAre(StartsWith("2: " + in_end_the_job(how)), "0-1,3: " + in_barrier()));
    sandbox.run({"sh", "-c", "rm *"});
  }
}

TEST_P(Ending, FromFortran) {
  // conda-forge's modules are for another gfortran.
  const Words bindings = GetParam().mpi == Mpi::openmpi5 ? Words{"-DMPIF_H"} : Words{"-DMPIF_H", "-DF08"};
  for (const std::string& binding : bindings) {
    const std::string program = build("endings.f90", GetParam().mpi, {"-g", "-cpp", binding});
    for (const auto& [how, verdict, call] :
         {std::tuple("abort", "abort 1", " > MPI_Abort"), std::tuple("fatal", "abort 1", " > MPI_Send"),
          std::tuple("exit", "exited 1", " > _gfortran_error_stop_numeric")}) {
      sandbox.run(GetParam().prepare(sandbox, 2, {program, how, "1"}));
      const View view = view_from(sandbox);
      EXPECT_EQ(view.verdict, verdict) << binding;
      EXPECT_THAT(view.groups, ElementsAre(EndsWith(line_of("endings.f90", how) + call),
                                           EndsWith(line_of("endings.f90", "barrier") + " > MPI_Barrier")));
      sandbox.run({"sh", "-c", "rm *"});
    }
  }
}

TEST_P(Ending, KilledRankIsLostWithoutTalkOfMemory) {
  sandbox.environment.erase("OMPI_MCA_odls_base_sigkill_timeout");
  const int launcher = start("sleep");
  kill(pids[2], SIGKILL);
  sandbox.wait(launcher);
  const View view = view_from(sandbox);
  EXPECT_EQ(view.verdict, "lost 2") << view;
  EXPECT_THAT(view.summary, AllOf(ContainsRegex("held [0-9.]+ MiB"), Not(HasSubstr("out of memory"))));
  EXPECT_THAT(report_files(sandbox.work), IsEmpty());
  if (!is_hydra()) {
    EXPECT_THAT(view.groups, ElementsAre("2: ", "0-1,3: " + in_barrier()));
  }
}

TEST_P(Ending, SigtermIsATerminationWithStacks) {
  EXPECT_TRUE(GetParam().died_of(SIGTERM, terminate_ranks("sleep")));
  const View view = view_from(sandbox);
  EXPECT_EQ(view.verdict, "terminated 0-3");
  EXPECT_THAT(view.groups, ElementsAre(StartsWith("2: " + in_end_the_job("sleep")), "0-1,3: " + in_barrier()));
  EXPECT_THAT(left_behind(), ElementsAre(EndsWith(".jsonl")));
}

TEST_P(Ending, SigtermThatIsCaughtAndEndsWellLeavesNothing) {
  for (const char* sink : {"file", "stderr"}) {
    sandbox.set("opal_stacktrace_output", sink);
    const Outcome outcome = terminate_ranks("catches_and_succeeds");
    wait_for_keepers(sandbox);
    EXPECT_THAT(sandbox.files(), Contains(StartsWith("handled.")).Times(4));
    EXPECT_THAT(left_behind(), IsEmpty());
    EXPECT_THAT(outcome.err, Not(HasSubstr("***")));
    sandbox.run({"sh", "-c", "rm *"});
  }
}

TEST_P(Ending, HealthyRunsLeaveNothing) {
  for (const char* how : {"finalizes_at_exit", "ends_main_thread", "forks", "execs"}) {
    const Outcome outcome = run_job(2, "endings.c", {how, "0"});
    wait_for_keepers(sandbox);
    EXPECT_EQ(outcome.exit_code(), 0) << how << outcome;
    EXPECT_EQ(outcome.out + outcome.err, "") << how;
    EXPECT_THAT(left_behind(), IsEmpty()) << how;
  }
}

INSTANTIATE_TEST_SUITE_P(, Ending, testing::Values(plugin_4, plugin_5, run_4, run_mpich),
                         testing::PrintToStringParamName());

// What does not depend on the launcher is shown with the two that differ most.
using EndingInDetail = Ending;

TEST_P(EndingInDetail, HandlerThatEndsBadlyIsStillATermination) {
  for (const char* how : {"catches_and_fails", "catches_and_aborts", "catches_and_raises"}) {
    terminate_ranks(how);
    const View view = view_from(sandbox);
    EXPECT_EQ(view.verdict, "terminated 0-3") << how;
    EXPECT_THAT(view.groups, Contains("0-1,3: " + in_barrier())) << how;
    EXPECT_THAT(report_files(sandbox.work), IsEmpty()) << how;
    sandbox.run({"sh", "-c", "rm *"});
  }
}

TEST_P(EndingInDetail, RecordOutlivesASigkillThatTakesTheKeeperToo) {
  const int launcher = start("catches_and_stays");
  for (const int pid : pids) kill(pid, SIGTERM);
  ASSERT_TRUE(
      eventually([&] { return !left_behind().empty() && read_file(sandbox.work / left_behind()[0]).ends_with('\n'); }));
  for (const int pid : keepers_of(sandbox)) kill(pid, SIGKILL);
  for (const int pid : pids) kill(pid, SIGKILL);
  sandbox.wait(launcher);
  EXPECT_EQ(view_from(sandbox).verdict, "terminated 0-3");
}

TEST_P(EndingInDetail, SigtermThatTheJobOutlivesLeavesNothing) {
  for (const char* how : {"catches_and_stays", "catches_and_execs"}) {
    const int launcher = start(how);
    for (const int pid : pids) kill(pid, SIGTERM);
    ASSERT_TRUE(eventually([&] { return !left_behind().empty(); }));
    write_file(sandbox.work / "go", "");
    EXPECT_EQ(sandbox.wait(launcher).exit_code(), 0);
    wait_for_keepers(sandbox);
    EXPECT_THAT(left_behind(), IsEmpty()) << how;
    sandbox.run({"sh", "-c", "rm *"});
  }
}

TEST_P(EndingInDetail, AbortLongAfterACaughtSigtermIsAFailureOfItsOwn) {
  const int launcher = start("catches_and_aborts_later");
  for (const int pid : pids) kill(pid, SIGTERM);
  ASSERT_TRUE(eventually([&] { return !left_behind().empty(); }));
  write_file(sandbox.work / "go", "");
  sandbox.wait(launcher);
  const View view = view_from(sandbox);
  EXPECT_EQ(view.verdict, "abort 2");
  EXPECT_THAT(view.summary, HasSubstr(line_of("endings.c", "abort_later")));
}

TEST_P(EndingInDetail, AbortInAnErrorHandlerIsShownAtItsOwnLine) {
  run_job(2, "endings.c", {"fatal_but_handled", "1"});
  EXPECT_THAT(view_from(sandbox).groups,
              Contains(AllOf(StartsWith("1: "), HasSubstr(line_of("endings.c", "fatal")),
                             EndsWith(step("on_mpi_error", "endings.c", "handler") + " > MPI_Abort"))));
}

TEST_P(EndingInDetail, ReturnFromMainIsAnExit) {
  run_job(4, "endings.c", {"return", "2"});
  EXPECT_THAT(view_from(sandbox).groups, ElementsAre("2: (main has returned)", "0-1,3: " + in_barrier()));
}

TEST_P(EndingInDetail, SigtermToOneRankBlamesOnlyThatRank) {
  const int launcher = start("sleep");
  kill(pids[1], SIGTERM);
  sandbox.wait(launcher);
  const View view = view_from(sandbox);
  EXPECT_EQ(view.verdict, "terminated 1");
  EXPECT_EQ(view.not_captured, "");
}

TEST_P(EndingInDetail, StreamGetsOneShortSummaryThatReadsBack) {
  sandbox.set("opal_stacktrace_output", "stderr");
  sandbox.environment.erase("OMPI_MCA_odls_base_sigkill_timeout");
  const int launcher = start("sleep", 8);
  kill(launcher, SIGTERM);
  sandbox.input = sandbox.wait(launcher).err;
  EXPECT_EQ(count(sandbox.input, "] *** Summary of this node ***\n"), 1) << sandbox.input;
  EXPECT_LE(count(sandbox.input, "] "), 20);
  EXPECT_THAT(left_behind(), IsEmpty());
  const View view = view_from(sandbox, {"rankstack", "report", "-"});
  EXPECT_EQ(view.verdict, "terminated 0-7");
  EXPECT_THAT(view.groups, ElementsAre(StartsWith("2: " + in_end_the_job("sleep")), "0-1,3-7: " + in_barrier()));
}

TEST_P(EndingInDetail, LogGivesTheSameViewAsTheRecord) {
  for (const char* how : {"crash", "abort", "exit", "vanish"}) {
    sandbox.set("opal_stacktrace_output", "file");
    run_job(4, "endings.c", {how, "2"});
    wait_for_keepers(sandbox);
    const View recorded = view_from(sandbox);
    sandbox.run({"sh", "-c", "rm *"});
    sandbox.set("opal_stacktrace_output", "stderr");
    sandbox.environment.erase("OMPI_MCA_odls_base_sigkill_timeout");
    write_file(sandbox.root / "log", run_job(4, "endings.c", {how, "2"}, {is_hydra() ? "-l" : "--tag-output"}).err);
    sandbox.set("odls_base_sigkill_timeout", "0");
    const View logged = view_from(sandbox, {"rankstack", "report", sandbox.root / "log"});
    EXPECT_EQ(logged.verdict, recorded.verdict) << read_file(sandbox.root / "log");
    if (std::string_view(how) != "vanish") {
      EXPECT_EQ(logged.groups, recorded.groups);
    }
    sandbox.run({"sh", "-c", "rm *"});
  }
}

TEST_P(EndingInDetail, OutOfMemoryIsSaidOnTheCgroupsEvidence) {
  const std::string own = sandbox.run({"sed", "-n", "s/^[0-9]*:memory://p", "/proc/self/cgroup"}).out;
  const bool is_version_1 = !own.empty();
  const fs::path group = fs::path("/sys/fs/cgroup" + (is_version_1 ? "/memory" + own.substr(0, own.size() - 1) : "")) /
                         sandbox.root.filename();
  if (std::error_code error; !fs::create_directory(group, error))
    GTEST_SKIP() << "cannot make a cgroup: " << error.message();
  std::ofstream(group / (is_version_1 ? "memory.limit_in_bytes" : "memory.max")) << (64 << 20);
  std::ofstream(group / (is_version_1 ? "memory.swappiness" : "memory.swap.max")) << 0;
  const bool is_limited = read_file(group / (is_version_1 ? "memory.limit_in_bytes" : "memory.max")) == "67108864\n";
  const std::string script = R"sh([ "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}" != 2 ] || echo $$ >"$0"; exec "$@")sh";
  if (is_limited) {
    sandbox.run(GetParam().prepare(
        sandbox, 4,
        {"sh", "-c", script, group / "cgroup.procs", build("endings.c", GetParam().mpi), "use_up_memory", "2"}));
  }
  wait_for_keepers(sandbox);
  EXPECT_TRUE(eventually([&] { return rmdir(group.c_str()) == 0; }));
  if (!is_limited) GTEST_SKIP() << "the memory controller is not enabled for new cgroups";
  const View view = view_from(sandbox);
  EXPECT_EQ(view.verdict, "lost 2");
  EXPECT_THAT(view.summary, HasSubstr("out of memory"));
}

TEST_P(EndingInDetail, RankBehindAScriptIsReportedOnce) {
  sandbox.environment.erase("OMPI_MCA_odls_base_sigkill_timeout");
  const int launcher = sandbox.start(
      GetParam().prepare(sandbox, 4, {"sh", "-c", R"("$0" sleep 2; exit $?)", build("endings.c", GetParam().mpi)}));
  for (const int pid : ready_ranks(sandbox, 4)) kill(-getpgid(pid), SIGTERM);
  sandbox.wait(launcher);
  wait_for_keepers(sandbox);
  const View view = view_from(sandbox);
  EXPECT_THAT(view.verdict, StartsWith("terminated "));
  EXPECT_THAT(view.groups, testing::Each(HasSubstr(": main endings.c:"))) << view;
}

TEST_P(EndingInDetail, WithoutPeersOnlyTheFailedRankIsCaptured) {
  sandbox.set("opal_stacktrace_peers", "false");
  const int launcher = start("sleep");
  EXPECT_THAT(keepers_of(sandbox), IsEmpty());
  kill(pids[2], SIGSEGV);
  sandbox.wait(launcher);
  const View view = view_from(sandbox);
  EXPECT_EQ(view.verdict, "crash 2");
  EXPECT_EQ(view.not_captured, "0-1,3");
}

TEST_P(EndingInDetail, StoppedRankDoesNotHoldUpACrash) {
  const int launcher = start("sleep");
  kill(pids[0], SIGSTOP);
  kill(pids[2], SIGSEGV);
  sandbox.wait(launcher);
  EXPECT_THAT(only_report(sandbox), HasSubstr("] Rank 0 on this node: (stopped) "));
}

TEST_P(EndingInDetail, JobIsUnharmedByTheLossOfItsKeeper) {
  const int launcher = start("sleep");
  ASSERT_THAT(keepers_of(sandbox), SizeIs(1));
  kill(keepers_of(sandbox)[0], SIGKILL);
  write_file(sandbox.work / "go", "");
  const Outcome outcome = sandbox.wait(launcher);
  EXPECT_EQ(outcome.exit_code(), 0);
  EXPECT_EQ(outcome.err, "");
}

INSTANTIATE_TEST_SUITE_P(, EndingInDetail, testing::Values(plugin_4, run_mpich), testing::PrintToStringParamName());

TEST(EndingBeforeInit, IsAnExitUnderRankstackRun) {
  SKIP_WITHOUT(Mpi::openmpi4);
  Sandbox sandbox;
  sandbox.set("opal_stacktrace_output", "file");
  EXPECT_EQ(sandbox.run(run_4.prepare(sandbox, 3, {build("endings.c", Mpi::openmpi4), "exit_early", "1"})).exit_code(),
            8);
  const View view = view_from(sandbox);
  EXPECT_EQ(view.verdict, "exited 1");
  EXPECT_THAT(view.summary, HasSubstr(line_of("endings.c", "exit_early")));
}

TEST(HealthyJob, MayLinkTheAgentAndFinalizeBehindItsBack) {
  for (const Mpi mpi : {Mpi::openmpi4, Mpi::mpich}) {
    SKIP_WITHOUT(mpi);
    const std::string libdir = installed().libdir;
    const std::string program = build("hidden_finalize.c", mpi,
                                      {"-I" + installed().includedir.native(), "-Wl,--as-needed", "-L" + libdir,
                                       "-Wl,-rpath," + libdir, "-lrankstack"});
    Sandbox sandbox;
    const Outcome outcome = sandbox.run(Way{mpi}.prepare(sandbox, 2, {program}));
    EXPECT_EQ(outcome.exit_code(), 0);
    EXPECT_EQ(outcome.err, "");
  }
}

TEST(EndingOfPython, IsSeenThoughMpiIsLoadedLate) {
  SKIP_WITHOUT(Mpi::openmpi4);
  SKIP_WITHOUT("../lib/python3/dist-packages/mpi4py");
  for (const Way& way : {plugin_4, run_4}) {
    Sandbox sandbox;
    sandbox.set("opal_stacktrace_output", "file");
    const auto run = [&](const std::string& last) {
      return sandbox.run(way.prepare(
          sandbox, 2, {"python3", "-c", "from mpi4py import MPI\nworld = MPI.COMM_WORLD\nworld.Barrier()\n" + last}));
    };
    EXPECT_EQ(run("pass").exit_code(), 0);
    EXPECT_THAT(sandbox.files(), IsEmpty());
    EXPECT_EQ(run("world.Abort(3) if world.rank == 1 else world.Barrier()").exit_code(), 3);
    EXPECT_EQ(view_from(sandbox).verdict, "abort 1");
  }
}

TEST(EndingWithoutMpi, SigtermSavesTheStacksOfTheProgramButNotOfItsChildren) {
  Sandbox sandbox;
  const int pid = sandbox.start({"rankstack", "run", build("sleepers.c")});
  ready_ranks(sandbox, 1);
  kill(pid, SIGTERM);
  const Outcome outcome = sandbox.wait(pid);
  EXPECT_EQ(outcome.signal(), SIGTERM);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr(": terminated (signal 15, "), HasSubstr("main at ")));

  const Outcome parent = sandbox.run({"rankstack", "run", "sh", "-c", "timeout 0.1 sleep 60; true"});
  EXPECT_EQ(parent.err, "");
}

}  // namespace
}  // namespace rankstack::test
