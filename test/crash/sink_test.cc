// Where reports go, and what happens when they cannot go there.
#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "test/support/jobs.h"
#include "test/support/reports.h"

namespace rankstack::test {
namespace {

class Sink : public testing::Test {
 protected:
  // `script` runs first, in the process that will crash, so $$ is its pid.
  Outcome crash(const std::string& sink, const std::string& script = "") {
    Outcome outcome = sandbox.run({"sh", "-ec", script + "\nexec \"$@\"", "sh", "rankstack", "run", "--mca",
                                   "opal_stacktrace_output", sink, build("one_rank.cc"), "0"});
    EXPECT_EQ(outcome.signal(), SIGSEGV) << outcome;
    return outcome;
  }

  static void expect_on_stderr(const Outcome& outcome, const std::string& reason) {
    EXPECT_EQ(count(outcome.err, "rankstack: "), 1) << outcome;
    EXPECT_THAT(outcome.err,
                ContainsRegex("^rankstack: cannot write [^\n]*: " + reason + "; the report follows here\n"));
    EXPECT_EQ(count_reports(outcome.err), 1);
    EXPECT_THAT(outcome.err, HasSubstr(line_of("one_rank.cc", "fault")));
  }

  Sandbox sandbox;
};

TEST_F(Sink, StreamsLeaveNoFiles) {
  for (const std::string sink : {"stderr", "STDOUT", "None", ""}) {
    const Outcome outcome = crash(sink);
    EXPECT_EQ(count_reports(outcome.err), sink == "stderr") << outcome;
    EXPECT_EQ(count_reports(outcome.out), sink == "STDOUT") << outcome;
    EXPECT_THAT(outcome.err, Not(HasSubstr("rankstack: ")));
  }
  EXPECT_THAT(sandbox.files(), IsEmpty());
}

TEST_F(Sink, StreamGetsOneWriteForEachLine) {
  build("one_rank.cc");
  std::array<int, 2> ends{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()), 0);
  sandbox.before_exec = [&] { dup2(ends[1], STDERR_FILENO); };
  crash("stderr");
  close(ends[1]);

  std::array<char, 4096> packet{};
  int lines = 0;
  for (ssize_t size = 0; (size = recv(ends[0], packet.data(), packet.size(), MSG_DONTWAIT)) > 0; ++lines) {
    EXPECT_THAT(std::string(packet.data(), size), MatchesRegex("\\[[^ :]+:[0-9]{5,}\\] [^\n]*\n"));
  }
  close(ends[0]);
  EXPECT_GT(lines, 10);
}

TEST_F(Sink, FileIsPrivateWhateverTheUmaskAndHasNoRankWithoutALauncher) {
  for (const auto& [sink, mask] : std::map<std::string, std::string>{{"file", "000"}, {"FILE:", "377"}}) {
    const Outcome outcome = crash(sink, "umask " + mask);
    EXPECT_EQ(outcome.err, "");
    EXPECT_THAT(report_files(sandbox.work), Contains(fmt::format("stacktrace.{}", outcome.pid)));
  }
  EXPECT_THAT(sandbox.files(), SizeIs(4));
  for (const std::string& name : sandbox.files()) {
    EXPECT_EQ(fs::status(sandbox.work / name).permissions(), fs::perms(0600));
  }
}

TEST_F(Sink, BaseKeepsItsCaseSpacesAndColons) {
  fs::create_directory(sandbox.work / "My Runs");
  crash("File:My Runs/Trace:1");
  EXPECT_THAT(report_files(sandbox.work / "My Runs", "Trace:1"), SizeIs(1));
  crash("file:~/trace");
  EXPECT_THAT(report_files(sandbox.home, "trace"), SizeIs(1));
}

TEST_F(Sink, MissingFolderGivesOneMessageAndTheReportOnStderr) {
  expect_on_stderr(crash("file:missing/trace"), "No such file or directory");
}

TEST_F(Sink, ClosedStdoutGivesOneMessageAndTheReportOnStderr) {
  expect_on_stderr(crash("stdout", "exec >&-"), "Bad file descriptor");
}

TEST_F(Sink, FullDiskGivesOneMessageAndLeavesNoPartialFile) {
  const Words own_mounts{"unshare", "--map-root-user", "--mount"};
  if (sandbox.run(own_mounts + Words{"true"}).exit_code() != 0) GTEST_SKIP() << "user namespaces are not allowed";
  const Outcome outcome = sandbox.run(own_mounts + Words{"sh", "-c", R"(
      mkdir full && mount -t tmpfs -o size=4k none full && head -c 4096 /dev/zero >full/ballast
      rankstack run --mca opal_stacktrace_output file:full/trace "$0" 0; ls full)",
                                                         build("one_rank.cc")});
  expect_on_stderr(outcome, "No space left on device");
  EXPECT_EQ(outcome.out, "ballast\n");
}

TEST_F(Sink, NeverWritesThroughALinkOrIntoAFifo) {
  write_file(sandbox.work / "precious", "keep");
  for (const std::string trap : {"ln -s precious", "ln -s absent", "ln precious", "mkfifo"}) {
    expect_on_stderr(crash("file", trap + " stacktrace.$$"), "File exists");
  }
  EXPECT_EQ(read_file(sandbox.work / "precious"), "keep");
  EXPECT_FALSE(fs::exists(sandbox.work / "absent"));
}

TEST_F(Sink, NeverWritesTheRecordThroughALink) {
  write_file(sandbox.work / "precious", "keep");
  const Outcome outcome = crash("file", "ln -s precious stacktrace-$$.$(uname -n | cut -d. -f1).jsonl");
  EXPECT_THAT(outcome.err, MatchesRegex("rankstack: cannot write [^\n]*jsonl: File exists\n"));
  EXPECT_EQ(read_file(sandbox.work / "precious"), "keep");
  only_report(sandbox);
}

TEST_F(Sink, NeverOverwritesTheFileOfAnotherUser) {
  if (getuid() != 0) GTEST_SKIP() << "making a file of another user needs root";
  const Outcome outcome = crash("file", "echo theirs >stacktrace.$$; chown 65534 stacktrace.$$");
  expect_on_stderr(outcome, "File exists");
  EXPECT_EQ(read_file(sandbox.work / fmt::format("stacktrace.{}", outcome.pid)), "theirs\n");
}

// In containers, each run has the same pids.
TEST_F(Sink, ReplacesTheUsersOwnOldReport) {
  crash("file", "seq 9999 >stacktrace.$$");
  EXPECT_THAT(only_report(sandbox), testing::StartsWith("["));
  EXPECT_EQ(fs::status(sandbox.work / report_files(sandbox.work)[0]).permissions(), fs::perms(0600));
}

}  // namespace
}  // namespace rankstack::test
