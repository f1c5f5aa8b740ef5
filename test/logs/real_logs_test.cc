// Logs that real tools print, through `rankstack symbolize`.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "test/support/logs.h"
#include "util/safe/io.h"

namespace rankstack::test {
namespace {

using RealLog = LogTest;

// The lines that were added under a prefix that has `part`.
Words lines_under(const std::string& output, const std::string& part) {
  std::string chosen;
  for (const std::string& line : split_lines(output)) {
    if (line.substr(0, line.find("     ")).find(part) != std::string::npos) chosen += line + "\n";
  }
  return lines_in(chosen, "traced.cc");
}

TEST_F(RealLog, OfGlibcPieOrNotFromGccAndClang) {
  for (const std::string compiler : {"g++", "clang++-19"}) {
    SKIP_WITHOUT(compiler);
    for (const Words& kind : {Words{"-rdynamic"}, Words{"-fno-pie", "-no-pie"}, Words{"-flto", "-gdwarf-4", "-gz"}}) {
      const Words flags = Words{"-O2", "-g"} + kind + (compiler == "g++" ? Words{} : Words{"-fuse-ld=lld"});
      const Outcome outcome = symbolize(sandbox.run({build("traced.cc", Mpi::none, flags, compiler), "glibc"}).out);
      Words lines = lines_in(outcome.out, "traced.cc");
      ASSERT_THAT(lines, SizeIs(5)) << outcome;
      lines.erase(lines.begin());  // the handler
      EXPECT_EQ(lines, traced_lines()) << outcome;
    }
  }
}

TEST_F(RealLog, OfStockOpenMpi) {
  for (const Mpi mpi : {Mpi::openmpi4, Mpi::openmpi5}) {
    SKIP_WITHOUT(mpi);
    const Outcome outcome =
        symbolize(sandbox.run(Way{mpi}.prepare(sandbox, 1, {build("traced.cc", mpi, traced_flags)})).err);
    EXPECT_EQ(lines_in(outcome.out, "traced.cc"), traced_lines()) << outcome;
    EXPECT_THAT(outcome.out, ContainsRegex("\n\\[[^ ]*:[0-9]+\\]      halo::pack\\(\\) at [^\n]*:[0-9]+:9\n"));
  }
}

// Tags land inside lines, and the ranks mix. A rank may be killed before it has printed all.
TEST_F(RealLog, OfStockOpenMpiWithTagsAndTimes) {
  SKIP_WITHOUT(Mpi::openmpi4);
  const Words program{build("traced.cc", Mpi::openmpi4, traced_flags)};
  const Outcome outcome = symbolize(
      sandbox.run(Way{Mpi::openmpi4}.prepare(sandbox, 3, program, {"--tag-output", "--timestamp-output"})).err);
  std::vector<Words> stacks;
  for (const std::string rank : {"0", "1", "2"}) {
    const Words lines = stacks.emplace_back(lines_under(outcome.out, "[1," + rank + "]<stderr>:"));
    Words expected = traced_lines();
    expected.resize(lines.size());
    EXPECT_EQ(lines, expected) << outcome;
  }
  EXPECT_THAT(stacks, Contains(traced_lines())) << outcome;
}

TEST_F(RealLog, OfUcxUnderHydrasLabels) {
  SKIP_WITHOUT(Mpi::mpich);
  const std::string log =
      sandbox.run(Way{Mpi::mpich}.prepare(sandbox, 1, {build("traced.cc", Mpi::mpich, traced_flags)}, {"-l"})).err;
  ASSERT_THAT(log, HasSubstr("==== backtrace"));
  const Outcome outcome = symbolize(log);
  EXPECT_EQ(lines_under(outcome.out, "[0]"), traced_lines()) << outcome;
}

// The program that ran was stripped. gfortran prints only absolute addresses.
TEST_F(RealLog, OfGfortranPieOrNot) {
  SKIP_WITHOUT("gfortran");
  for (const Words& flags : {Words{"-g", "-fPIE", "-pie"}, Words{"-g", "-fno-pie", "-no-pie"}}) {
    const std::string program = build("traced.f90", Mpi::none, flags);
    run_script("strip \"$0\" -o stripped", {program});
    const std::string log = sandbox.run({"./stripped"}).err;
    EXPECT_THAT(symbolize(log).err, HasSubstr("name the program with --exe"));
    const Outcome outcome = symbolize(log, {"--exe", program});
    EXPECT_THAT(lines_in(outcome.out, "traced.f90"),
                ElementsAre(line_of("traced.f90", "fault"), line_of("traced.f90", "call"), testing::_))
        << outcome;
  }
}

TEST_F(RealLog, OfGlog) {
  SKIP_WITHOUT("/usr/include/glog");
  const std::string program = build("traced.cc", Mpi::none, traced_flags + Words{"-DWITH_GLOG", "-lglog"});
  const Outcome outcome = symbolize(sandbox.run({program}).err, {"--exe", program});
  Words lines = lines_in(outcome.out, "traced.cc");
  lines.erase(std::unique(lines.begin(), lines.end()), lines.end());  // the fault may be listed twice
  EXPECT_EQ(lines, traced_lines()) << outcome;
}

TEST_F(RealLog, OfAddressAndLeakSanitizer) {
  sandbox.environment["ASAN_OPTIONS"] = "symbolize=0";
  for (const std::string compiler : {"g++", "clang++-19"}) {
    SKIP_WITHOUT(compiler);
    const std::string program =
        build("traced.cc", Mpi::none, {"-O1", "-g", "-fsanitize=address", "-fno-omit-frame-pointer"}, compiler);
    const Outcome crash = symbolize(sandbox.run({"sh", "-c", "\"$0\" 2>&1", program}).out);
    EXPECT_EQ(lines_in(crash.out, "traced.cc"), traced_lines()) << crash;
    const Outcome leak = symbolize(sandbox.run({"sh", "-c", "\"$0\" leak 2>&1", program}).out);
    EXPECT_THAT(lines_in(leak.out, "traced.cc"), Contains(line_of("traced.cc", "leak"))) << leak;
  }
}

TEST_F(RealLog, OfALeakInAnUnloadedLibrarySaysWhyItHasNoLine) {
  sandbox.environment["ASAN_OPTIONS"] = "symbolize=0";
  const std::string library = build("library.c", Mpi::none, {"-g", "-shared", "-fPIC", "-DWITH_LEAK"});
  const std::string program = build("neighbours.cc", Mpi::none, {"-O1", "-g", "-fsanitize=address"}, "g++");
  const Outcome outcome = symbolize(sandbox.run({"sh", "-c", R"("$0" with_library "$1" 2>&1)", program, library}).out);
  EXPECT_THAT(outcome.err, HasSubstr("in <unknown module>: the library had been unloaded")) << outcome;
}

TEST_F(RealLog, OfRankstackGainsNothingOrTheLinesThatItLacked) {
  const std::string program = build("traced.cc", Mpi::none, traced_flags);
  const std::string whole = sandbox.run({"rankstack", "run", program}).err;
  EXPECT_EQ(symbolize(whole).out, whole);

  // Stripped, it has module, offset and build ID; the debug file turns up later, under any name.
  run_script("strip \"$0\" -o stripped && mkdir later && objcopy --only-keep-debug \"$0\" later/some.name", {program});
  const std::string bare = sandbox.run({"rankstack", "run", "./stripped"}).err;
  ASSERT_THAT(lines_in(bare, "traced.cc"), IsEmpty());
  fs::remove(sandbox.work / "stripped");
  const Outcome outcome = symbolize(bare, {"--search", "later"});
  EXPECT_EQ(lines_in(outcome.out, "traced.cc"), traced_lines()) << outcome;
}

TEST_F(RealLog, OfAProgramStartedThroughPathNeedsNoOtherTool) {
  const fs::path folder = fs::path(build("traced.cc", Mpi::none, {"-O2", "-gdwarf-5", "-gz"})).parent_path();
  sandbox.environment["PATH"] = folder.native() + ":" + installed().bindir.native();
  const std::string log = sandbox.run({"traced", "glibc"}).out;
  ASSERT_THAT(log, testing::StartsWith("traced(+0x"));
  EXPECT_THAT(lines_in(symbolize(log).out, "traced.cc"), testing::IsSupersetOf(traced_lines()));
}

// Each line is answered before the next is written, and the frame after the trampoline is still taken as exact.
TEST_F(RealLog, IsPassedOnAsItComes) {
  const Words log = split_lines(sandbox.run({build("traced.cc", Mpi::none, traced_flags), "glibc"}).out);
  const fs::path pipe = sandbox.root / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  const int pid = sandbox.start({"sh", "-c", "exec rankstack symbolize <\"$0\" >&2", pipe});
  safe::ScopedFd writer = safe::open_file(pipe.c_str(), O_WRONLY);
  const auto send_and_await = [&](const std::string& text, const std::string& awaited) {
    safe::write_all(writer.get(), text);
    EXPECT_TRUE(eventually([&] { return count(sandbox.stderr_so_far(pid), awaited) == 1; }))
        << sandbox.stderr_so_far(pid);
  };
  send_and_await("step 1 of 9... ", "step 1 of 9... ");
  send_and_await("\n" + log[0] + "\n", "print_stack");
  send_and_await(log[1] + "\n", "<signal handler called>");
  send_and_await(log[2] + "\n", traced_lines()[0]);
  writer.close();
  EXPECT_EQ(sandbox.wait(pid).exit_code(), 0);
}

}  // namespace
}  // namespace rankstack::test
