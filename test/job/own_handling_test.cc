// Programs that deal with their failures themselves, in a signal handler or an interpreter, and so hide them.
#include "test/support/hung_jobs.h"
#include "test/support/processor.h"

namespace rankstack::test {
namespace {

using testing::EndsWith;

class OwnHandler : public WayTest {
 protected:
  View view_after(const std::string& how, int status) {
    const Outcome outcome =
        sandbox.run(GetParam().prepare(sandbox, 2, {build("own_handlers.c", GetParam().mpi, {"-g"}), how}));
    // Hydra's status after an exit may be that of a rank that it killed.
    if (how != "divide" || GetParam().mpi != Mpi::mpich) {
      EXPECT_EQ(outcome.exit_code(), status) << outcome;
    }
    sandbox.input = log = outcome.err;
    return view_from(sandbox, {"rankstack", "report", "-"});
  }

  std::string log;
};

TEST_P(OwnHandler, ThatAbortsTheJobLeavesTheFaultAsTheVerdict) {
  const View view = view_after("null", 50 + SIGSEGV);
  EXPECT_EQ(view.verdict, "crash 1") << log;
  EXPECT_THAT(view.summary, AllOf(HasSubstr("(signal 11, "), EndsWith("and aborted the job with code 61.")));
  EXPECT_THAT(view.groups, Contains("1: " + step("main", "own_handlers.c", "main") + " > " +
                                    step("fail", "own_handlers.c", "null")));
  // On Arm, nothing shows that the address in the context is that of this signal.
  if (is_arm) return;
  EXPECT_THAT(log, AllOf(HasSubstr("] Failing at address: 0xc\n"), HasSubstr("] Cause: null pointer: cells is 0x0")));
}

TEST_P(OwnHandler, ThatExitsLeavesTheFaultAsTheVerdict) {
  if (!why_arithmetic_cannot_trap.empty()) GTEST_SKIP() << why_arithmetic_cannot_trap;
  const View view = view_after("divide", SIGFPE);
  EXPECT_EQ(view.verdict, "crash 1") << log;
  EXPECT_THAT(view.summary, AllOf(HasSubstr(line_of("own_handlers.c", "divide") + ": integer division by zero"),
                                  EndsWith("and exited with status 8.")));
}

TEST_P(OwnHandler, IsNotBlamedOnAFaultThatWasMendedEarlier) {
  EXPECT_EQ(view_after("other_signal", 50 + SIGUSR1).verdict, "abort 1") << log;
  sandbox.input.clear();
  EXPECT_EQ(view_after("sent", 50 + SIGSEGV).verdict, "crash 1") << log;
  EXPECT_THAT(log, AllOf(Not(HasSubstr("Failing at address")), Not(HasSubstr("Cause:"))));
}

INSTANTIATE_TEST_SUITE_P(, OwnHandler, testing::Values(plugin_4, run_mpich), testing::PrintToStringParamName());

class PythonFailure : public HungJobs {
 protected:
  void SetUp() override {
    SKIP_WITHOUT(Mpi::openmpi4);
    SKIP_WITHOUT("../lib/python3/dist-packages/mpi4py");
    sandbox.set("opal_stacktrace_output", "file");
  }

  const Words script{"/usr/bin/python3", source_folder() / "test/programs/raises.py"};
};

TEST_F(PythonFailure, UncaughtExceptionShowsWithoutTrackedCalls) {
  sandbox.environment.erase("OMPI_MCA_odls_base_sigkill_timeout");
  start(plugin_4, script, 2);
  const std::string early = "Rank 1 had reached MPI_Finalize, with rank 0 still in another MPI call.";
  const View view = settle_on("running", early);
  EXPECT_THAT(view.summary, HasSubstr("A hang would look the same"));
  EXPECT_THAT(view.groups, Contains("1: <end of script, or uncaught exception> > MPI_Finalize"));
  terminate();
  EXPECT_THAT(view_from(sandbox).summary, HasSubstr(early));
}

TEST_F(PythonFailure, UncaughtExceptionThatAbortsShowsInTheTextReportToo) {
  sandbox.run(plugin_4.prepare(sandbox, 2, {script[0], "-m", "mpi4py", script[1]}));
  EXPECT_THAT(view_from(sandbox, {"rankstack", "report", report_files(sandbox.work).at(0)}).groups,
              Contains(AllOf(HasSubstr("<end of script, or uncaught exception>"), EndsWith(" > MPI_Abort"))));
}

TEST_F(PythonFailure, FaultInCIsNotBlamedOnTheInterpreter) {
  sandbox.run(plugin_4.prepare(sandbox, 2, script + Words{"fault"}));
  EXPECT_THAT(view_from(sandbox).summary, AllOf(HasSubstr(", called from string_at at "), Not(HasSubstr(" in _Py"))));
  EXPECT_THAT(sandbox.run({"rankstack", "report"}).out, ContainsRegex("\nOther threads: [0-9]+ of MPI's own\n"));
}

}  // namespace
}  // namespace rankstack::test
