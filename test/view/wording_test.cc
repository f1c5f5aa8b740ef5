// What the view says where a bare verdict, or a bare frame, would mislead.
#include "test/support/generated.h"
#include "test/support/views.h"

namespace rankstack::test {
namespace {

using enum record::Fate;
using testing::EndsWith;

class Wording : public testing::Test {
 protected:
  View view_of(const std::string& input) {
    sandbox.input = input;
    return view_from(sandbox, {"rankstack", "report", "-"});
  }

  std::string text_of(const std::string& input) {
    sandbox.input = input;
    return sandbox.run({"rankstack", "report", "-"}).out;
  }

  Sandbox sandbox;
};

TEST_F(Wording, TerminationNamesRanksThatHadFinished) {
  const GeneratedRecord node =
      GeneratedRecord("a", 3, 1100).add(0, 0, {terminated}, 1000, {"main", "MPI_Finalize"}).add(1, 2, {finished}, 1050);
  EXPECT_THAT(view_of(node.line()).summary, HasSubstr("Ranks 1-2 had already left MPI_Finalize. A launcher also ends"));
}

TEST_F(Wording, TerminationSaysHowLongRanksHadWaited) {
  const View view = view_of(
      GeneratedRecord("a", 2, 9000).add(0, 1, {terminated}, 8900, {"main", "MPI_Barrier"}).waiting(false).line());
  EXPECT_EQ(view.verdict, "terminated 0-1");
  EXPECT_THAT(view.summary, HasSubstr("At that time, ranks 0 and 1 have waited in MPI_Barrier for up to 5.0 s"));
}

TEST_F(Wording, TerminationGivesNoPlaceForRanksThatWereNotCaptured) {
  const View view = view_of(
      GeneratedRecord("a", 2, 1100).add(0, 0, {terminated}, 1000, {"main"}).add(1, 1, {terminated}, 1010).line());
  EXPECT_EQ(view.summary, "Ranks 0-1 on a were terminated. Rank 1 was not captured.");
}

TEST_F(Wording, DeadlockNamesAllThatWereTerminatedLater) {
  const View view =
      view_of(GeneratedRecord("a", 2, 9000).add(0, 1, {terminated}, 8900, {"main", "MPI_Recv"}).waiting(true).line());
  EXPECT_THAT(view.summary, EndsWith(" Later, ranks 0-1 on a were terminated."));
}

TEST_F(Wording, LongNameLosesItsParametersInTextOnly) {
  const std::string name = "Error::one(std::basic_string<" + std::string(100, 'c') + "> const&, int)";
  std::string line = GeneratedRecord("a", 1, 1100).add(0, 0, {crash}, 1000, {"main", "short"}).line();
  line.replace(line.find("\"short\"") + 1, 5, name);
  EXPECT_THAT(text_of(line), AllOf(HasSubstr("crashed in Error::one(...) at short.c:1."), Not(HasSubstr("ccc"))));
  EXPECT_THAT(view_of(line).groups, ElementsAre(HasSubstr(name)));
}

TEST_F(Wording, BranchWithNoStepsOfItsOwnIsNotLeftEmpty) {
  EXPECT_THAT(
      text_of(
          GeneratedRecord("a", 2, 1100).add(0, 0, {crash}, 1000, {"main"}).add(1, 1, {running}, 1050, {"main"}).line()),
      EndsWith("   `- rank 1\n      (here)\n"));
}

// These logs are written by hand, in each tool's shape.
TEST_F(Wording, FrameWithoutALineIsPlacedUnderOneThatHasIt) {
  const std::string place = "?? (libsolve.so+0x1200), under main at sea.c:9";
  const View view = view_of(
      "[n1:00777] *** Summary of this node ***\n[n1:00777] Rank 0: terminated (signal 15, Terminated)\n"
      "[n1:00777] Rank 0 on this node: MPI_Bcast, called from " +
      place + "\n");
  EXPECT_THAT(view.groups, ElementsAre("0: main sea.c:9 > ... (frames left out) > ?? > MPI_Bcast"));
  EXPECT_THAT(view.summary, HasSubstr(place));
}

TEST_F(Wording, LogOfPetscTellsOfItsErrorOrSignal) {
  const View error = view_of(
      "[1]PETSC ERROR: #1 MatSetValues() at /p/matrix.c:14\n[1]PETSC ERROR: #2 main() at sea.c:9\n"
      "[1]PETSC ERROR: ----------------End of Error Message -------send\n");
  EXPECT_EQ(error.verdict, "abort 1");
  EXPECT_THAT(error.summary, HasSubstr("the stack is where PETSc raised its error"));
  EXPECT_THAT(error.groups, ElementsAre(HasSubstr("main sea.c:9 > MatSetValues matrix.c:14")));

  const std::string signal = "[2]PETSC ERROR: Caught signal number 11 SEGV\n";
  EXPECT_EQ(view_of(signal).verdict, "crash 2");
  EXPECT_THAT(text_of(signal), HasSubstr("Note: the log has no stack;"));
  const View view = view_of(signal + "MPI_ABORT was invoked on rank 2 in communicator MPI_COMM_WORLD\n" +
                            "[0]PETSC ERROR: Caught signal number 15 Terminate\n");
  EXPECT_EQ(view.verdict, "crash 2");
}

TEST_F(Wording, StrippedProgramIsToldWhatItLacksAndGetsTheLineOfItsCallLater) {
  SKIP_WITHOUT(Mpi::mpich);
  const std::string program = build("endings.c", Mpi::mpich, {"-g"});
  sandbox.run({"strip", "-o", "stripped", program});
  sandbox.set("opal_stacktrace_output", "file");
  for (const std::string how : {"abort", "exit"}) {
    sandbox.run({"sh", "-c", "rm -f stacktrace*"});
    sandbox.run(run_mpich.prepare(sandbox, 1, {"./stripped", how, "0"}));
    EXPECT_THAT(sandbox.run({"rankstack", "report"}).out,
                HasSubstr("Note: lines need debug information for stripped:"));
    const Outcome outcome = sandbox.run({"rankstack", "symbolize", "--exe", program, report_files(sandbox.work).at(0)});
    EXPECT_THAT(lines_in(outcome.out, "endings.c"), ElementsAre(line_of("endings.c", how), line_of("endings.c", "end")))
        << outcome;
  }
}

}  // namespace
}  // namespace rankstack::test
