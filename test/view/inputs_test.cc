// What `rankstack report` reads: records in any state, stock Open MPI's files, and logs.
#include <fmt/format.h>

#include "test/support/generated.h"
#include "test/support/logs.h"
#include "test/support/views.h"

namespace rankstack::test {
namespace {

using testing::EndsWith;
using testing::StartsWith;

class ReportInput : public testing::Test {
 protected:
  static std::string crash_of(int rank, const std::string& job = "generated", int at = 1000) {
    return GeneratedRecord("n" + std::to_string(rank), 2, at + 100, job)
        .add(rank, rank, {record::Fate::crash}, at, {"main"})
        .line();
  }

  Outcome report(const std::string& contents, const std::string& name = "stacktrace-1.a.jsonl") {
    write_file(sandbox.work / name, contents);
    return sandbox.run({"rankstack", "report", name});
  }

  View view_of_log(const std::string& log) {
    sandbox.input = log;
    return view_from(sandbox, {"rankstack", "report", "-"});
  }

  Sandbox sandbox;
};

TEST_F(ReportInput, RecordCutShortLosesOnlyThatLine) {
  const std::string cut = crash_of(1).substr(0, 100);
  for (const auto& [contents, line] : {std::pair(crash_of(0) + cut, 2), std::pair(cut + crash_of(0), 1)}) {
    const Outcome outcome = report(contents);
    EXPECT_EQ(outcome.exit_code(), 0);
    EXPECT_THAT(outcome.out, StartsWith("Verdict: crash. Rank 0 "));
    EXPECT_EQ(outcome.err,
              fmt::format("rankstack: stacktrace-1.a.jsonl: line {} is cut short, and is left out\n", line));
  }
}

TEST_F(ReportInput, RecordFromWindowsReadsTheSame) {
  const std::string line = crash_of(0);
  EXPECT_EQ(report("\xef\xbb\xbf" + line.substr(0, line.size() - 1) + "\r\n\r\n", "copy.txt").out, report(line).out);
}

TEST_F(ReportInput, FileThatIsNoRecordIsNamed) {
  std::string bad_index = crash_of(0);
  bad_index.replace(bad_index.find("\"stack\":0"), 9, "\"stack\":7");
  for (const std::string& contents :
       {std::string(), std::string("[1, 2]\n"), std::string("some words\n"), bad_index, std::string(100000, '[')}) {
    for (const std::string name : {"a.jsonl", "a.txt"}) {
      const Outcome outcome = report(contents, name);
      EXPECT_EQ(outcome.exit_code(), 1);
      EXPECT_THAT(outcome.err, StartsWith("rankstack: " + name + " is not a record"));
    }
  }
  EXPECT_EQ(sandbox.run({"rankstack", "report", "absent"}).err,
            "rankstack: cannot read absent: No such file or directory\n");
}

TEST_F(ReportInput, NewerSchemaIsRefused) {
  const Outcome outcome = report(crash_of(0) + R"({"schema": 2, "processes": "anything"})"
                                               "\n");
  EXPECT_EQ(outcome.exit_code(), 1);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("stacktrace-1.a.jsonl"), HasSubstr("schema 2"), HasSubstr("newer")));
}

TEST_F(ReportInput, RecordOfTheFirstReleaseOpens) {
  const View view = view_from(sandbox, {"rankstack", "report", source_folder() / "test/view/data/first-release.jsonl"});
  EXPECT_EQ(view.verdict, "crash 0-3");
  EXPECT_THAT(view.groups, ElementsAre("2: main all_ranks.c:15 > odd all_ranks.c:8",
                                       "0-1,3: main all_ranks.c:16 > common all_ranks.c:7"));
}

TEST_F(ReportInput, RecordOfADeadlockOpens) {
  const View view = view_from(sandbox, {"rankstack", "report", source_folder() / "test/view/data/deadlock.jsonl"});
  EXPECT_EQ(view.verdict, "deadlock 1,3");
  EXPECT_THAT(view.outcome.out, HasSubstr("for MPI_Irecv from 3, tag 2"));
}

TEST_F(ReportInput, NameOfALogDoesNotGiveItsRank) {
  const std::string log =
      "[1,3]<stderr>:[n1:00777] *** Process received signal ***\n[1,3]<stderr>:[n1:00777] Signal: Aborted (6)\n"
      "[1,3]<stderr>:[n1:00777] [ 0] ./absent(+0x1200)[0x1200]\n";
  EXPECT_THAT(report(log, "job.12.345").out, StartsWith("Verdict: crash. Rank 3 "));
  EXPECT_THAT(report(log.substr(log.find("[n1")), "trace.3.777").out, StartsWith("Verdict: crash. Rank 3 "));
}

TEST_F(ReportInput, FolderGivesItsNewestJobAlone) {
  write_file(sandbox.work / "stacktrace-b.n1.jsonl", crash_of(1, "b", 9000));
  write_file(sandbox.work / "stacktrace-a.n0.jsonl", crash_of(0, "a"));
  write_file(sandbox.work / "core.123", "\177ELF");
  const View view = view_from(sandbox);
  EXPECT_EQ(view.verdict, "crash 1");
  EXPECT_EQ(view.outcome.err, "rankstack: this is the newest of 2 jobs; --job chooses another: a (crash)\n");
  EXPECT_EQ(view_from(sandbox, {"rankstack", "report", "--job", "a"}).verdict, "crash 0");
}

TEST_F(ReportInput, IsNeverOverwrittenByTheView) {
  write_file(sandbox.work / "a-1.n.jsonl", crash_of(0));
  EXPECT_EQ(sandbox.run({"rankstack", "report", "-o", "a-1.n.jsonl"}).exit_code(), 1);
  EXPECT_EQ(read_file(sandbox.work / "a-1.n.jsonl"), crash_of(0));
}

TEST_F(ReportInput, FilesOfStockOpenMpiAreMergedByLineAndKeptApartByJob) {
  SKIP_WITHOUT(Mpi::openmpi4);
  sandbox.set("opal_stacktrace_output", "file");
  const Way stock{Mpi::openmpi4};
  sandbox.run(stock.prepare(sandbox, 4, {build("endings.c", Mpi::openmpi4), "crash", "3"}));
  sandbox.run({"sh", "-c", "touch -d '1 minute ago' stacktrace.*"});
  sandbox.environment.erase("OMPI_MCA_odls_base_sigkill_timeout");
  // Stock Open MPI may kill a rank before it has left the barrier.
  for (int tries = 0; tries < 10 && report_files(sandbox.work).size() != 4; ++tries) {
    sandbox.run({"sh", "-c", "rm -f stacktrace.[012].*"});
    sandbox.run(stock.prepare(sandbox, 3, {build("all_ranks.c", Mpi::openmpi4), "1"}));
  }
  const View view = view_from(sandbox);
  EXPECT_EQ(view.verdict, "crash 0-2");
  EXPECT_THAT(view.groups,
              ElementsAre(AllOf(StartsWith("1: main"), EndsWith(step("odd", "all_ranks.c", "odd"))),
                          AllOf(StartsWith("0,2: main"), EndsWith(step("common", "all_ranks.c", "common")))));
}

TEST_F(ReportInput, LogOfStockOpenMpiGetsItsRankFromTheLauncher) {
  for (const Mpi mpi : {Mpi::openmpi4, Mpi::openmpi5}) {
    SKIP_WITHOUT(mpi);
    std::string log;
    for (const char* rank : {"0", "2"})
      log += sandbox.run(Way{mpi}.prepare(sandbox, 3, {build("endings.c", mpi), "crash", rank})).err;
    const View view = view_of_log(log);
    EXPECT_EQ(view.verdict, "crash 2") << log;
    EXPECT_THAT(view.groups, ElementsAre("2: " + step("main", "endings.c", "end") + " > " +
                                         step("end_the_job", "endings.c", "crash")));
  }
}

TEST_F(ReportInput, LogOfASanitizerShowsOnlyTheFaultingStack) {
  const Outcome outcome = sandbox.run({build("traced.cc", Mpi::none, {"-O1", "-g", "-fsanitize=address"})});
  const View view = view_of_log(outcome.err);
  EXPECT_EQ(view.verdict, "crash");
  EXPECT_THAT(view.groups, ElementsAre(AllOf(StartsWith("1x: main"), HasSubstr(traced_lines()[0])))) << outcome;
}

// The rest are written by hand, in each tool's shape.
TEST_F(ReportInput, LogOfIntelFortranTellsTheCauseFromThoseThatWereEnded) {
  const View view = view_of_log(
      " 8: forrtl: error (78): process killed (SIGTERM)\n"
      " 8: sea.exe            0000000000401500  MAIN__                     30  sea.f90\n"
      "21: forrtl: severe (174): SIGSEGV, segmentation fault occurred\n"
      "21: sea.exe            0000000000402200  advect_                     7  flow.f90\n"
      "21: sea.exe            0000000000401400  MAIN__                     22  sea.f90\n");
  EXPECT_EQ(view.verdict, "crash 21");
  EXPECT_THAT(view.groups, ElementsAre("21: MAIN__ sea.f90:22 > advect_ flow.f90:7", "8: MAIN__ sea.f90:30"));
}

TEST_F(ReportInput, LogWithStacksMixedLineByLineInventsNoPath) {
  const View view = view_of_log(
      "Program received signal SIGSEGV: Segmentation fault - invalid memory reference.\n"
      "#0  0x401100 in a_inner at a.f90:1\n#1  0x401200 in a_middle at a.f90:2\n#2  0x401300 in a_outer at a.f90:3\n"
      "#2  0x402300 in b_outer at b.f90:3\n#3  0x401400 in a_main at a.f90:4\n");
  EXPECT_THAT(view.groups, ElementsAre("1x: ... > a_outer a.f90:3 > a_middle a.f90:2 > a_inner a.f90:1"));
}

TEST_F(ReportInput, LogOfGdbShowsTheThreadThatGotTheSignal) {
  const View view = view_of_log(
      "Thread 2 \"sea\" received signal SIGFPE, Arithmetic exception.\n\n"
      "Thread 3 (Thread 0x7f02 (LWP 12)):\n#0  idle () at sea.c:3\n\n"
      "Thread 2 (Thread 0x7f01 (LWP 11)):\n#0  divide () at sea.c:2\n\n"
      "Thread 1 (Thread 0x7f00 (LWP 10)):\n#0  main () at sea.c:1\n");
  EXPECT_THAT(view.summary, HasSubstr("Floating point exception) in divide at sea.c:2"));
}

}  // namespace
}  // namespace rankstack::test
