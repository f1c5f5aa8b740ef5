// Parameters reach real jobs from every source, and a bad one costs one message.
#include <csignal>
#include <sstream>

#include "test/support/jobs.h"
#include "test/support/reports.h"

namespace rankstack::test {
namespace {

using JobParameter = WayTest;

TEST_P(JobParameter, BadValueOrUnknownNameGivesOneMessageAndTheDefault) {
  sandbox.set("opal_stacktrace_output", "fiel");
  sandbox.set("opal_stacktrace_timeout", "soon");
  sandbox.set("opal_stacktrace_backtrace", "libdw,gdb");
  write_file(sandbox.home / ".openmpi/mca-params.conf", "opal_stacktrace_prob = system\n");
  const Outcome healthy = run_job(3, "one_rank.c", {"-1"});
  EXPECT_EQ(healthy.exit_code(), 0);
  EXPECT_EQ(count(healthy.err, "\n"), 4) << healthy;
  EXPECT_THAT(healthy.err, AllOf(ContainsRegex("\"fiel\" for opal_stacktrace_output[^\n]*stderr, stdout, file"),
                                 ContainsRegex("\"soon\" for opal_stacktrace_timeout[^\n]*from 1 to"),
                                 ContainsRegex("opal_stacktrace_backtrace[^\n]*libdw, libunwind, execinfo, none"),
                                 ContainsRegex("unknown parameter opal_stacktrace_prob [^\n]*opal_stacktrace_probe,")));

  const Outcome crashed = run_job(3, "one_rank.c", {"1"});
  EXPECT_THAT(crashed.err, HasSubstr(line_of("one_rank.c", "fault")));
  EXPECT_LE(count(crashed.err, "\"fiel\""), 1) << crashed;
}

TEST_P(JobParameter, ComesFromTheUsersFileAsWindowsSavesIt) {
  write_file(sandbox.home / ".openmpi/mca-params.conf", "# traces\r\nopal_stacktrace_output = File:from-file \r\n");
  run_job(2, "one_rank.c", {"1"});
  EXPECT_THAT(report_files(sandbox.work, "from-file"), ElementsAre(MatchesRegex("from-file\\.1\\.[0-9]+")));

  sandbox.set("opal_stacktrace_output", "file:from-environment");
  run_job(2, "one_rank.c", {"1"});
  EXPECT_THAT(report_files(sandbox.work, "from-environment"), SizeIs(1));
}

TEST_P(JobParameter, EnableFalseLeavesStockBehaviour) {
  sandbox.set("opal_stacktrace_enable", "false");
  const Outcome outcome = run_job(2, "one_rank.c", {"1"});
  EXPECT_TRUE(GetParam().died_of(SIGSEGV, outcome)) << outcome;
  EXPECT_THAT(outcome.err, Not(HasSubstr("] Rank: ")));
  EXPECT_THAT(outcome.err,
              HasSubstr(GetParam().mpi == Mpi::mpich ? "Caught signal 11" : "*** Process received signal ***"));
}

TEST_P(JobParameter, SignalListChoosesWhatIsReported) {
  sandbox.set("opal_signal", "6,12");
  const Outcome left_out = run_job(1, "one_rank.c", {"0"});
  EXPECT_TRUE(GetParam().died_of(SIGSEGV, left_out)) << left_out;
  EXPECT_EQ(count_reports(left_out.err), 0) << left_out;

  const Outcome added = run_job(1, "surroundings.cc", {"signal_self", "12"});
  EXPECT_TRUE(GetParam().died_of(SIGUSR2, added)) << added;
  EXPECT_THAT(added.err, AllOf(HasSubstr("Signal: User defined signal 2 (12)"), HasSubstr("] Rank: 0 of 1")));
}

TEST_P(JobParameter, ComponentOfAnotherVersionIsSkippedWithOneMessage) {
  sandbox.set("opal_stacktrace_component_path", unruly_component("probe", {"-DVERSION=99"}));
  const Outcome outcome = run_job(3, "one_rank.c", {"0"});
  EXPECT_EQ(count(outcome.err, "rankstack: "), 1) << outcome;
  EXPECT_THAT(outcome.err, AllOf(ContainsRegex("skipping [^ ]*rankstack_unruly.so: it was built for version 99"),
                                 HasSubstr(line_of("one_rank.c", "fault")), Not(HasSubstr("unruly: "))));
}

TEST_P(JobParameter, OfALoadedComponentIsCheckedAndReachesIt) {
  sandbox.set("opal_stacktrace_component_path", unruly_component("sink"));
  sandbox.set("opal_stacktrace_output", "Unruly:Some Place");
  sandbox.set("opal_stacktrace_sink_unruly_does", "dance");
  const Outcome outcome = run_job(2, "one_rank.c", {"0"});
  EXPECT_EQ(count(outcome.err, "rankstack: "), 1) << outcome;
  EXPECT_THAT(outcome.err, ContainsRegex("\"dance\" for opal_stacktrace_sink_unruly_does[^\n]*work, decline"));
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("to Some Place:\n"), HasSubstr(line_of("one_rank.c", "fault"))));
}

INSTANTIATE_TEST_SUITE_P(, JobParameter, testing::Values(plugin_4, plugin_5, run_4, run_mpich, both_4, both_5),
                         testing::PrintToStringParamName());

using OpenMpi = WayTest;

TEST_P(OpenMpi, OmpiInfoListsEveryParameter) {
  ASSERT_EQ(sandbox.run({"rankstack", "enable"}).exit_code(), 0);
  sandbox.set("opal_stacktrace_component_path", unruly_component("probe"));
  const std::string tool = tool_of(GetParam().mpi, "ompi_info");
  const Outcome all = sandbox.run({tool, "--all"});
  const Outcome some = sandbox.run({tool, "--param", "opal", "all", "--level", "9"});
  EXPECT_EQ(all.exit_code(), 0);
  EXPECT_THAT(all.out, AllOf(HasSubstr("MCA backtrace: rankstack"), HasSubstr("MCA hook: rankstack")));

  std::istringstream listed(
      sandbox.run({"sh", "-c", "rankstack info --parsable | awk -F: '$6 == \"value\" { print $5 }'"}).out);
  Words names;
  for (std::string name; listed >> name;) names.push_back(name);
  EXPECT_THAT(names, testing::IsSupersetOf({"opal_stacktrace_enable", "opal_stacktrace_probe_unruly_does"}));
  for (const std::string& name : names) {
    EXPECT_EQ(count(all.out, "parameter \"" + name + "\""), 1) << name;
    EXPECT_EQ(count(some.out, "parameter \"" + name + "\""), 1) << name;
  }
}

TEST_P(OpenMpi, TuneFileIsRead) {
  write_file(sandbox.work / "tune.conf", "--mca opal_stacktrace_output file:tuned\n");
  run_job(1, "one_rank.c", {"0"}, {"--tune", "tune.conf"});
  EXPECT_THAT(report_files(sandbox.work, "tuned"), SizeIs(1));
}

TEST_P(OpenMpi, ProgramStartedWithoutMpirunIsRankZero) {
  sandbox.run({"rankstack", "enable"});
  sandbox.set("opal_stacktrace_output", "file");
  sandbox.set("ess_singleton_isolated", "1");
  const Outcome outcome = sandbox.run({build("one_rank.c", GetParam().mpi), "0"});
  EXPECT_EQ(outcome.signal(), SIGSEGV) << outcome;
  EXPECT_THAT(report_files(sandbox.work), ElementsAre("stacktrace.0." + std::to_string(outcome.pid)));
}

TEST_P(OpenMpi, BadSignalListDoesNotStopAJobUnderRun) {
  // In a script, since mpirun 4.1 takes each --mca on its command line for itself.
  const Words script{"sh", "-c", "exec rankstack run --mca opal_signal 11,99 \"$0\" -1",
                     build("one_rank.c", GetParam().mpi)};
  const Outcome outcome = sandbox.run(GetParam().prepare(sandbox, 2, script));
  EXPECT_EQ(outcome.exit_code(), 0) << outcome;
  EXPECT_THAT(outcome.err,
              MatchesRegex("rankstack: bad value \"11,99\" for opal_signal \\(from command line\\)[^\n]*\n"));
}

TEST_P(OpenMpi, ComplainsOfTheProgramsOwnHandlerOnRequest) {
  sandbox.set("opal_signal", "11:complain");
  EXPECT_THAT(run_job(1, "neighbours.cc", {"guard_before_restoring"}).err, HasSubstr("signal 11"));
  EXPECT_EQ(run_job(1, "one_rank.c", {"-1"}).err, "");
}

TEST_P(OpenMpi, AbortPrintStackKeepsWorking) {
  sandbox.set("opal_abort_print_stack", "1");
  const Outcome outcome = run_job(1, "surroundings.cc", {"calls_mpi_abort"});
  EXPECT_EQ(outcome.exit_code(), 3) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("ompi_mpi_abort"));
}

INSTANTIATE_TEST_SUITE_P(, OpenMpi, testing::Values(plugin_4, plugin_5), testing::PrintToStringParamName());

}  // namespace
}  // namespace rankstack::test
