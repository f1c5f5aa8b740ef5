// Finding the binary and its debug file, when the log is from elsewhere.
#include <random>

#include "test/support/logs.h"

namespace rankstack::test {
namespace {

class Finding : public LogTest {
 protected:
  // Runs a copy from `path`, and removes it.
  std::string log_from(const fs::path& path) {
    fs::create_directories((sandbox.work / path).parent_path());
    fs::copy_file(program, sandbox.work / path);
    std::string log = sandbox.run({path, "glibc"}).out;
    fs::remove(sandbox.work / path);
    return log;
  }

  void put(const std::string& from, const fs::path& path) {
    fs::create_directories((sandbox.work / path).parent_path());
    fs::copy_file(from, sandbox.work / path);
  }

  static auto has_the_lines() {
    return testing::ResultOf([](const Outcome& outcome) { return lines_in(outcome.out, "traced.cc"); },
                             testing::IsSupersetOf(traced_lines()));
  }

  std::string program = build("traced.cc", Mpi::none, traced_flags);
  std::string rebuilt = build("traced.cc", Mpi::none, traced_flags + Words{"-DREBUILT"});
};

TEST_F(Finding, WhatIsMissingIsListedOnceWithWhatToTry) {
  const std::string log = log_from("./solver");
  const Outcome outcome = symbolize(log + std::string(100, '\n') + log);
  EXPECT_EQ(count(outcome.err, "./solver"), 1);
  EXPECT_THAT(outcome.err, HasSubstr("10 frames in ./solver: not found; name it with --exe"));
  EXPECT_THAT(outcome.err, ContainsRegex("libc.so.6: no debug information for build ID [0-9a-f]{40}; "));
}

TEST_F(Finding, ByExeUnderAnotherName) {
  EXPECT_THAT(symbolize(log_from("./solver"), {"--exe", program}), has_the_lines());
}

TEST_F(Finding, ExeIsNotTakenForAnotherProgram) {
  EXPECT_THAT(symbolize(sandbox.run({program, "glibc"}).out, {"--exe", build("one_rank.cc")}), has_the_lines());
  const std::string lone_fault = "other[42]: segfault at 0 ip 55d0e4c01200 sp 1 error 6 in other[55d0e4c01000+1000]\n";
  EXPECT_EQ(symbolize(lone_fault, {"--exe", program}).out, lone_fault);
}

TEST_F(Finding, InAFolderWithBracketsAndColons) {
  put(program, "run (2)/j.so/[1]/10:41/solver");
  EXPECT_THAT(symbolize(sandbox.run({"./run (2)/j.so/[1]/10:41/solver", "glibc"}).out), has_the_lines());
}

TEST_F(Finding, StaticProgramByExe) {
  const std::string fixed = build("traced.cc", Mpi::none, {"-O2", "-g", "-static"});
  put(fixed, "j.sorensen/solver");
  EXPECT_THAT(symbolize(sandbox.run({fixed, "glibc"}).out, {"--exe", "j.sorensen/solver"}), has_the_lines());
}

TEST_F(Finding, DebugFileBySearchUnderAnyName) {
  run_script("strip \"$0\" -o solver", {program});
  put(program, "builds/deep/unstripped");
  EXPECT_THAT(symbolize(sandbox.run({"./solver", "glibc"}).out, {"--search", "builds"}), has_the_lines());
}

TEST_F(Finding, LibraryUnderItsLongerName) {
  const std::string log = log_from("./libsolver.so.1");
  put(program, "build/libsolver.so.1.2");
  EXPECT_THAT(symbolize(log, {"--exe", "build/libsolver.so.1.2"}), has_the_lines());
  EXPECT_THAT(symbolize(log, {"--search", "build"}), has_the_lines());
}

TEST_F(Finding, BySearchPassesOverARebuiltOne) {
  const std::string log = log_from("./solver");
  put(rebuilt, "solver");
  put(rebuilt, "builds/a/solver");
  put(program, "builds/b/deep/solver");
  put(rebuilt, "builds/c/solver");
  EXPECT_THAT(symbolize(log).err, HasSubstr("solver does not match the log"));
  EXPECT_THAT(symbolize(log, {"--search", "builds"}), has_the_lines());
}

TEST_F(Finding, BySysroot) {
  const fs::path there = sandbox.work / "opt/solver";
  const std::string log = log_from(there);
  put(program, "root/versions/1/solver");
  fs::create_directories(sandbox.work.native() + "/root" + sandbox.work.native());
  fs::create_symlink("/versions/1", sandbox.work.native() + "/root" + there.parent_path().native());
  EXPECT_THAT(symbolize(log, {"--sysroot", "root"}), has_the_lines());
}

TEST_F(Finding, BesideTheLogFileAndWithSpacesInThePath) {
  write_file(sandbox.work / "run 1/job.log", log_from("./my tools/the solver"));
  put(program, "run 1/my tools/the solver");
  const Outcome outcome = sandbox.run({"rankstack", "symbolize", "absent.log", "run 1/job.log"});
  EXPECT_THAT(outcome, has_the_lines());
  EXPECT_EQ(outcome.exit_code(), 1);
  EXPECT_THAT(outcome.err, HasSubstr("cannot read absent.log: No such file"));
}

TEST_F(Finding, SplitDwarfBesideAMovedProgram) {
  run_script("mkdir old && cd old && g++ -O2 -g -gsplit-dwarf \"$0\" -o solver && cd .. && mv old new",
             {source_folder() / "test/programs/traced.cc"});
  const std::string log = sandbox.run({"new/solver", "glibc"}).out;
  EXPECT_THAT(symbolize(log), has_the_lines());
  run_script("rm new/*.dwo");
  EXPECT_THAT(symbolize(log).err, HasSubstr(".dwo, which has its inlined calls, cannot be found"));
}

// The two builds have the same code, so only the build ID tells them apart.
TEST_F(Finding, AnotherBuildIdIsNotUsed) {
  run_script("strip \"$0\" -o solver", {program});
  const std::string log = sandbox.run({"rankstack", "run", "./solver"}).err;
  const Outcome outcome =
      symbolize(log, {"--exe", build("traced.cc", Mpi::none, traced_flags + Words{"-Wl,--build-id=0x12345678"})});
  EXPECT_EQ(outcome.out, log);
  EXPECT_THAT(outcome.err, HasSubstr("is another build than the log's"));
}

// The real server listens on every address, so it gets a network of its own, with only loopback.
TEST_F(Finding, DebuginfodIsAskedOnlyByTheCommandAndOnlyIfSet) {
  SKIP_WITHOUT("debuginfod");
  const Words own_network{"unshare", "--map-root-user", "--net"};
  if (sandbox.run(own_network + Words{"ip", "link", "set", "lo", "up"}).exit_code() != 0) {
    GTEST_SKIP() << "no network namespace can be made";
  }
  put(program, "served/solver");
  const Outcome outcome = sandbox.run(own_network + Words{"bash", "-c", R"(
      ip link set lo up; strip served/solver -o solver; ./solver glibc >job.log
      debuginfod -v -d :memory: -p 8002 -F served 2>server.log & server=$!
      url=http://127.0.0.1:8002; id=$(readelf -n solver | awk '/Build ID/ { print $3 }')
      until DEBUGINFOD_URLS=$url DEBUGINFOD_CACHE_PATH=$(mktemp -d) debuginfod-find debuginfo $id &>/dev/null; do sleep 0.05; done
      rankstack symbolize job.log >unset.out
      DEBUGINFOD_URLS=$url rankstack run ./solver 2>crash.out
      DEBUGINFOD_URLS=$url rankstack symbolize job.log
      kill -9 $server)"});
  EXPECT_THAT(outcome, has_the_lines());
  for (const char* without : {"unset.out", "crash.out"}) {
    EXPECT_THAT(read_file(sandbox.work / without), AllOf(HasSubstr("halo::pack()+0x"), Not(HasSubstr("traced.cc"))));
  }
}

TEST_F(Finding, CutOrCorruptFileGivesAMessageAndNeverACrash) {
  const std::string log = log_from("./solver");
  const std::string whole = read_file(program);
  for (const size_t size : {size_t{0}, size_t{40}, size_t{5000}, whole.size() / 2, whole.size() - 10}) {
    write_file(sandbox.work / "solver", whole.substr(0, size));
    EXPECT_THAT(symbolize(log).err, ContainsRegex("solver is (cut short|not a whole 64-bit ELF file)")) << size;
    sandbox.input = "0x1200\n";
    EXPECT_THAT(sandbox.run({"rankstack", "symbolize", "--obj", "solver"}).err, ContainsRegex("cut short|not a whole"))
        << size;
  }
  std::mt19937 random(3);
  sandbox.set("opal_stacktrace_cache", sandbox.root / "cache");
  for (int round = 0; round < 60; ++round) {
    std::string damaged = whole;
    for (int edits = 0; edits < 40; ++edits) damaged[random() % damaged.size()] = static_cast<char>(random());
    write_file(sandbox.work / "solver", damaged);
    sandbox.input = log;
    const Outcome outcome = sandbox.run({"rankstack", "symbolize"});
    EXPECT_TRUE(outcome.exit_code() == 0 && keeps(log, outcome.out)) << round << outcome;
  }
}

}  // namespace
}  // namespace rankstack::test
