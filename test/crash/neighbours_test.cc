// Programs, runtimes and tools that have their own use for signals run as they would without rankstack.
#include <csignal>
#include <tuple>

#include "test/support/jobs.h"
#include "test/support/processor.h"
#include "test/support/reports.h"

namespace rankstack::test {
namespace {

using OwnHandlers = testing::TestWithParam<std::tuple<Way, std::string>>;

TEST_P(OwnHandlers, RunOnAndARealCrashIsReportedOnce) {
  const auto& [way, name] = GetParam();
  SKIP_WITHOUT(way.mpi);
  Sandbox sandbox;
  const std::string program = build("neighbours.cc", way.mpi, {"-O2", "-g", "-fno-pie", "-no-pie"});
  const Outcome healthy = sandbox.run(way.prepare(sandbox, 1, {program, name}));
  EXPECT_EQ(healthy.exit_code(), 0) << healthy;
  EXPECT_EQ(healthy.out + healthy.err, "");

  const Outcome crashed = sandbox.run(way.prepare(sandbox, 1, {program, name, "crash"}));
  EXPECT_TRUE(way.died_of(SIGSEGV, crashed)) << crashed;
  EXPECT_EQ(count_reports(crashed.err), 1) << crashed;
  EXPECT_THAT(lines_in(crashed.err, "neighbours.cc"), Contains(line_of("neighbours.cc", "crash"))) << crashed;
}

INSTANTIATE_TEST_SUITE_P(
    , OwnHandlers,
    testing::Combine(testing::Values(run_alone, plugin_4, plugin_5, run_4),
                     testing::Values("guard_before_restoring", "guard_before_raising", "guard_after_chaining",
                                     "guard_after_restoring", "guard_after_raising", "handler_jumps_out",
                                     "one_shot_handler", "handler_put_back_plainly", "handler_chains_with_one_argument",
                                     "handler_with_large_frame", "vfork_child_resets_handler",
                                     "default_restored_by_sysv_signal", "own_alternate_stack", "threads_leak_nothing",
                                     "sleeps_run_out")),
    [](const auto& test) { return std::get<Way>(test.param).name() + "_" + std::get<std::string>(test.param); });

using Neighbour = WayTest;

TEST_P(Neighbour, SanitizerKeepsItsOwnReport) {
  SKIP_WITHOUT("clang++-19");
  sandbox.environment["ASAN_OPTIONS"] = "detect_leaks=0";
  // GCC's runtime is a shared library, and Clang's is linked in.
  for (const std::string compiler : {"g++", "clang++-19"}) {
    const std::string program = build("neighbours.cc", GetParam().mpi, {"-O1", "-g", "-fsanitize=address"}, compiler);
    const Outcome healthy = sandbox.run(GetParam().prepare(sandbox, 1, {program, "sleeps_run_out"}));
    EXPECT_EQ(healthy.exit_code(), 0) << healthy;
    const Outcome crashed = sandbox.run(GetParam().prepare(sandbox, 1, {program, "sleeps_run_out", "crash"}));
    EXPECT_EQ(crashed.exit_code(), 1) << crashed;
    EXPECT_THAT(crashed.err, HasSubstr("AddressSanitizer: SEGV"));
    EXPECT_EQ(count_reports(crashed.err), 0) << crashed;
  }
}

TEST_P(Neighbour, PythonsFaulthandlerStillPrints) {
  SKIP_WITHOUT("python3");
  // Open MPI is loaded late, and not into the global scope.
  const std::string init = GetParam().mpi == Mpi::none ? "" : "ctypes.CDLL('libmpi.so.40').MPI_Init(None, None)\n";
  for (const std::string& start : {"faulthandler.enable()\n" + init, init + "faulthandler.enable()\n"}) {
    const std::string script = "import ctypes, faulthandler\n" + start + "ctypes.string_at(0)\n";
    const Outcome outcome = sandbox.run(GetParam().prepare(sandbox, 1, {"/usr/bin/python3", "-c", script}));
    EXPECT_TRUE(GetParam().died_of(SIGSEGV, outcome)) << outcome;
    EXPECT_EQ(count(outcome.err, "Fatal Python error: Segmentation fault"), 1) << outcome;
    EXPECT_EQ(count_reports(outcome.err), 1) << outcome;
    // For Arm, ffi_call is a jump to a function that has no symbol.
    const char* caller = is_arm ? "/libffi.so" : "ffi_call";
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("] Rank: "), HasSubstr("<signal handler called>"), HasSubstr(caller)));
  }
}

INSTANTIATE_TEST_SUITE_P(, Neighbour, testing::Values(run_alone, plugin_4), testing::PrintToStringParamName());

TEST(Agent, LoadsNothingElseAndStartsNoThread) {
  Sandbox sandbox;
  const Words list_files{"sh", "-c", "grep -o '[^/]*\\.so.*' /proc/$$/maps | sort -u; ls /proc/$$/task | wc -l"};
  EXPECT_EQ(sandbox.run(Words{"rankstack", "run"} + list_files).out,
            std::string(name_of_loader) + "\nlibc.so.6\nlibrankstack.so.0\n1\n");
}

TEST(Agent, NeedsOnlyLibcAndExportsOnlyItsOwnNames) {
  Sandbox sandbox;
  const auto output = [&](const std::string& script) {
    return sandbox.run({"sh", "-c", "cd \"$0\" && " + script, installed().libdir}).out;
  };
  EXPECT_EQ(output("readelf -d librankstack.so.0 openmpi/*.so | awk '/NEEDED/ { print $NF }' | sort -u"),
            "[libc.so.6]\n");
  EXPECT_EQ(output("nm -Dj --defined-only librankstack.so.0 | grep -vE "
                   "'^(rankstack_|RANKSTACK_0|GLIBC_|CXXABI_|P?MPI_[A-Za-z_]+@RANKSTACK_0$)'"),
            "_Exit\n__cxa_throw@CXXABI_1.3\n__sysv_signal\n_exit\npthread_"
            "create\nsigaction\nsignal@" RANKSTACK_FIRST_GLIBC_VERSION "\nsysv_signal\n");
}

TEST(Agent, StaysMappedAfterDlclose) {
  Sandbox sandbox;
  const Outcome outcome =
      sandbox.run({build("neighbours.cc"), "unloaded_agent", installed().libdir / "librankstack.so"});
  EXPECT_EQ(outcome.signal(), SIGSEGV);
  EXPECT_THAT(lines_in(outcome.err, "neighbours.cc"), Contains(line_of("neighbours.cc", "crash"))) << outcome;
}

TEST(Agent, IsNotMisledByTheNamesInALibrary) {
  for (const std::string flag : {"-DWITH_HANDLER", "-DWITH_VARIABLE"}) {
    Sandbox sandbox;
    fs::copy_file(build("library.c", Mpi::none, {"-shared", "-fPIC", flag}), sandbox.work / "libpsmile.so");
    // Before libc, as if the program had been linked to it.
    const std::string script = R"(LD_PRELOAD=$LD_PRELOAD:./libpsmile.so exec "$0" with_library ./libpsmile.so)";
    const Outcome outcome = sandbox.run({"rankstack", "run", "sh", "-c", script, build("neighbours.cc")});
    EXPECT_EQ(outcome.exit_code(), 0) << flag << outcome;
  }
}

TEST(Jvm, RunsOnAndItsRealCrashIsReportedOnce) {
  SKIP_WITHOUT("javac");
  Sandbox sandbox;
  const Words java{
      "rankstack", "run", "java", "-Xbatch", "-XX:-UsePerfData", source_folder() / "test/programs/NullChecks.java"};
  const Outcome healthy = sandbox.run(java);
  EXPECT_EQ(healthy.out, "2999988\n") << healthy;
  EXPECT_EQ(healthy.exit_code(), 0);
  EXPECT_EQ(count_reports(healthy.err), 0);

  const Outcome crashed = sandbox.run(java + Words{"crash"});
  EXPECT_EQ(crashed.signal(), SIGABRT);
  EXPECT_THAT(crashed.out, HasSubstr("A fatal error has been detected by the Java Runtime Environment"));
  EXPECT_EQ(count_reports(crashed.err), 1) << crashed;
}

TEST(Ucx, KeepsItsHandlerWhenTheUserAsksItToFreeze) {
  SKIP_WITHOUT(Mpi::mpich);
  Sandbox sandbox;
  const Words crash{"rankstack", "run", build("one_rank.c", Mpi::mpich), "0"};
  sandbox.environment["UCX_HANDLE_ERRORS"] = "bt";
  EXPECT_THAT(sandbox.run(crash).err, AllOf(HasSubstr("] Rank: "), Not(HasSubstr("Caught signal"))));

  sandbox.environment["UCX_HANDLE_ERRORS"] = "bt,freeze";
  const int pid = sandbox.start(crash);
  EXPECT_TRUE(eventually([&] { return count(sandbox.stderr_so_far(pid), "Process frozen") == 1; }));
}

// Real libraries, loaded by Open MPI itself, which install handlers that print a trace of their own.
using WorseTrace = WayTest;

TEST_P(WorseTrace, GivesWay) {
  for (const auto& [parameter, value] :
       std::map<std::string, std::string>{{"pml", "ucx,ob1"}, {"mtl", "ofi,psm,psm2"}}) {
    sandbox.set("pml", "ob1,cm");
    sandbox.set(parameter, value);
    sandbox.set("pml_ucx_tls", "any");
    sandbox.set("pml_ucx_devices", "any");
    sandbox.environment["FI_PROVIDER"] = "shm";
    const Outcome healthy = run_job(2, "one_rank.c", {"-1"});
    EXPECT_EQ(healthy.exit_code(), 0) << healthy;
    EXPECT_THAT(healthy.out + healthy.err, Not(HasSubstr("handler")));

    const Outcome crashed = run_job(2, "one_rank.c", {"1"});
    EXPECT_TRUE(GetParam().died_of(SIGSEGV, crashed)) << crashed;
    EXPECT_EQ(count_reports(crashed.err), 1) << crashed;
    EXPECT_THAT(crashed.err, AllOf(HasSubstr(line_of("one_rank.c", "fault")), HasSubstr("Failing at address: (nil)"),
                                   Not(HasSubstr("acktrace:")), Not(HasSubstr("Caught signal"))));
  }
}

INSTANTIATE_TEST_SUITE_P(, WorseTrace, testing::Values(plugin_4, run_4), testing::PrintToStringParamName());

}  // namespace
}  // namespace rankstack::test
