// Each step of a report can fail, and costs only its own part.
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "test/support/jobs.h"
#include "test/support/processor.h"
#include "test/support/reports.h"

namespace rankstack::test {
namespace {

class Degrade : public WayTest {
 protected:
  Degrade() { sandbox.set("opal_stacktrace_output", "file"); }

  void use_unruly(const std::string& framework, const std::string& behaviour) {
    sandbox.set("opal_stacktrace_component_path", unruly_component(framework));
    sandbox.set("opal_stacktrace_" + framework + "_unruly_does", behaviour);
  }

  void remove_reporter() {
    const Installation broken(sandbox.root / "broken");
    fs::remove(broken.libdir / "rankstack/rankstack-reporter");
    sandbox.use(broken);
  }

  Outcome crash(const std::string& name = "cleared_environment") {
    Outcome outcome = run_job(1, "surroundings.cc", {name});
    EXPECT_TRUE(GetParam().died_of(SIGSEGV, outcome)) << outcome;
    EXPECT_TRUE(eventually([&] { return sandbox.live_processes().empty(); }));
    return outcome;
  }

  // The first frame's offset must lead addr2line to the line, and the build ID must be the program's.
  void expect_raw_frames(const std::string& report, const std::string& reason) {
    EXPECT_THAT(report, HasSubstr("rankstack: there are no lines, since the reporter " + reason));
    const std::string program = build("surroundings.cc", GetParam().mpi);
    const std::string frame = "[ 0] " + program + "(+";
    ASSERT_THAT(report, HasSubstr(frame));
    const std::string offset = report.substr(report.find(frame) + frame.size(), 20);
    EXPECT_THAT(sandbox.run({"addr2line", "-e", program, offset.substr(0, offset.find(')'))}).out,
                HasSubstr(line_of("surroundings.cc", "crash")));
    const std::string notes = sandbox.run({"readelf", "-n", program}).out;
    EXPECT_THAT(report, HasSubstr(notes.substr(notes.find("Build ID: "), 50) + " " + program));
    EXPECT_THAT(report,
                AllOf(HasSubstr("__libc_start_main+0x"), ContainsRegex("Build ID: [0-9a-f]{40} [^ ]*/libc.so")));
  }

  static void expect_line(const std::string& report) {
    EXPECT_THAT(lines_in(report, "surroundings.cc"), Contains(line_of("surroundings.cc", "crash"))) << report;
  }
};

TEST_P(Degrade, MissingReporterLeavesModuleOffsetAndBuildId) {
  remove_reporter();
  crash();
  expect_raw_frames(only_report(sandbox), "could not be started: No such file or directory");
}

TEST_P(Degrade, NoProcessSlotLeavesModuleOffsetAndBuildId) {
  crash("no_process_slot");
  expect_raw_frames(only_report(sandbox), "could not be started: Resource temporarily unavailable");
}

TEST_P(Degrade, NoProcessSlotAndNoDescriptorLeavesThemToo) {
  sandbox.set("opal_stacktrace_output", "stderr");
  expect_raw_frames(crash("no_process_slot_or_descriptor").err, "could not be started");
}

TEST_P(Degrade, KilledReporterLeavesModuleOffsetAndBuildId) {
  use_unruly("probe", "kill_reporter");
  crash();
  expect_raw_frames(only_report(sandbox), "was killed");
}

TEST_P(Degrade, StoppedReporterIsGivenUpOn) {
  use_unruly("probe", "stop_reporter");
  sandbox.set("opal_stacktrace_timeout", "6");
  crash();
  expect_raw_frames(only_report(sandbox), "did not finish within opal_stacktrace_timeout");
}

TEST_P(Degrade, ProbeThatFailsCostsOnlyItsSection) {
  sandbox.set("opal_stacktrace_output", "stderr");
  sandbox.set("opal_stacktrace_probe_system_threshold", "0");
  for (const auto& [behaviour, said] : std::map<std::string, std::string>{
           {"crash", "crashed (Aborted)"}, {"exit", "exited"}, {"hang", "did not finish in time"}}) {
    use_unruly("probe", behaviour);
    const std::string report = crash().err;
    expect_line(report);
    EXPECT_THAT(report, AllOf(HasSubstr("unruly: the probe " + said), HasSubstr("] system: ")));
  }
}

TEST_P(Degrade, UnwinderThatFailsGivesWayToTheNext) {
  sandbox.set("opal_stacktrace_output", "stderr");
  for (const std::string behaviour : {"crash", "hang"}) {
    use_unruly("backtrace", behaviour);
    const std::string report = crash().err;
    expect_line(report);
    EXPECT_THAT(report, HasSubstr("rankstack: the backtrace component unruly "));
  }
}

TEST_P(Degrade, SinkThatFailsGivesWayToStderr) {
  sandbox.set("opal_stacktrace_output", "unruly");
  sandbox.set("opal_stacktrace_timeout", "8");
  for (const std::string behaviour : {"crash", "hang", "decline"}) {
    use_unruly("sink", behaviour);
    const std::string report = crash().err;
    expect_line(report);
    EXPECT_EQ(count(report, "rankstack: the sink unruly "), 1) << report;
    EXPECT_EQ(count_reports(report), 1) << report;
  }
}

TEST_P(Degrade, UnwinderThatWaitsForTheLoaderGivesWayToTheNext) {
  sandbox.set("opal_stacktrace_backtrace", "^libdw");
  crash("loader_locked_elsewhere");
  const std::string report = only_report(sandbox);
  expect_line(report);
  // For Arm, GCC ends main with a jump, so it has no frame.
  EXPECT_THAT(report, HasSubstr(is_arm ? "__libc_start_main" : "main at "));
}

TEST_P(Degrade, DeletedOrRebuiltProgramIsReadFromTheMappedFile) {
  sandbox.set("opal_stacktrace_output", "stderr");
  for (const std::string name : {"program_deleted", "program_rebuilt"}) {
    for (const std::string build_id : {"sha1", "none"}) {
      const Words flags{"-O2", "-g", "-Wl,--build-id=" + build_id};
      const auto replace = fs::copy_options::overwrite_existing;
      fs::copy_file(build("surroundings.cc", GetParam().mpi, flags), sandbox.work / "program", replace);
      fs::copy_file(build("one_rank.cc", Mpi::none, flags), sandbox.work / "other", replace);
      const Outcome outcome = sandbox.run(GetParam().prepare(sandbox, 1, {"./program", name, "other"}));
      expect_line(outcome.err);
      EXPECT_THAT(outcome.err, Not(HasSubstr("one_rank")));
    }
  }
}

TEST_P(Degrade, ReplacedLibraryGivesOffsetAndBuildIdButNoLine) {
  const Words flags{"-O2", "-g", "-shared", "-fPIC"};
  fs::copy_file(build("library.c", Mpi::none, flags), sandbox.work / "lib.so");
  fs::copy_file(build("library.c", Mpi::none, flags + Words{"-DREBUILT"}), sandbox.work / "lib.so.new");
  run_job(1, "neighbours.cc", {"faulting_library", sandbox.work / "lib.so"});

  const std::string report = only_report(sandbox);
  EXPECT_THAT(report, AllOf(ContainsRegex("\\[ 0\\] [^ ]*/lib.so\\(\\+0x"),
                            ContainsRegex("Build ID: [0-9a-f]{40} [^ ]*/lib.so"), HasSubstr("has been replaced"),
                            Not(HasSubstr("library.c:"))));
  EXPECT_THAT(lines_in(report, "neighbours.cc"), Contains(line_of("neighbours.cc", "faulting_library")));
}

// libgcc's unwinder follows the overwritten return address, and faults inside the handler.
TEST_P(Degrade, FaultInsideTheHandlerKeepsTheFramesSoFar) {
  remove_reporter();
  const std::string program = build("faults.cc", GetParam().mpi, {"-O2", "-g", "-fopenmp"});
  const Outcome outcome = sandbox.run(GetParam().prepare(sandbox, 1, {program, "smashed_stack"}));
  EXPECT_TRUE(GetParam().died_of(SIGSEGV, outcome)) << outcome;
  EXPECT_THAT(only_report(sandbox), AllOf(HasSubstr("Failing at address: (nil)"), HasSubstr("[ 0] " + program),
                                          HasSubstr("The stack stops here"), Not(HasSubstr("[ 1]"))));
}

INSTANTIATE_TEST_SUITE_P(, Degrade, testing::Values(run_alone, plugin_4), testing::PrintToStringParamName());

// A real memory cgroup, made below this process's own.
class TightMemory : public testing::Test {
 protected:
  void SetUp() override {
    const std::string groups = read_file("/proc/self/cgroup");
    const bool is_version_1 = groups.find(":memory:") != std::string::npos;
    const size_t start = groups.find('/', groups.find(is_version_1 ? ":memory:" : "0::"));
    group = (is_version_1 ? "/sys/fs/cgroup/memory" : "/sys/fs/cgroup") +
            groups.substr(start, groups.find('\n', start) - start);
    group /= sandbox.root.filename();
    const fs::path limit = group / (is_version_1 ? "memory.limit_in_bytes" : "memory.max");
    if (mkdir(group.c_str(), 0755) != 0 || !fs::exists(limit)) GTEST_SKIP() << "no memory cgroup can be made here";
    write_file(limit, std::to_string(128 << 20));
    sandbox.before_exec = [this] { write_file(group / "cgroup.procs", "0"); };
  }

  void TearDown() override {
    eventually([&] { return rmdir(group.c_str()) == 0 || errno != EBUSY; });
  }

  Sandbox sandbox;
  fs::path group;
};

TEST_F(TightMemory, ProbeSpeaksOfTheLimitOnlyWhenItIsNear) {
  const auto crash = [&](const std::string& megabytes) {
    return sandbox
        .run({"rankstack", "run", "--mca", "opal_stacktrace_probe_system_threshold", "50", build("surroundings.cc"),
              "holding_megabytes", megabytes})
        .err;
  };
  EXPECT_THAT(
      crash("70"),
      ContainsRegex("system: the cgroup's memory is at [0-9.]+ MiB of its limit of 128.0 MiB; this process holds 7"));
  EXPECT_THAT(crash("1"), AllOf(HasSubstr("] Rank: "), Not(HasSubstr("system: "))));
}

TEST_F(TightMemory, DebugInformationThatDoesNotFitIsLeftOut) {
  const std::string script = R"(objcopy --dump-section .debug_str=strings "$0" program && truncate -s 200M strings &&
                                objcopy --update-section .debug_str=strings program && objcopy --compress-debug-sections program)";
  Sandbox roomy;
  ASSERT_EQ(roomy.run({"sh", "-c", script, build("one_rank.cc")}).exit_code(), 0);
  const Words crash{"rankstack", "run", roomy.work / "program", "0"};
  EXPECT_THAT(roomy.run(crash).err, HasSubstr(line_of("one_rank.cc", "fault")));

  const Outcome outcome = sandbox.run(crash);
  EXPECT_EQ(outcome.signal(), SIGSEGV);
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("does not fit in the memory that is left"), HasSubstr("solver::Grid<long>::update")));
}

}  // namespace
}  // namespace rankstack::test
