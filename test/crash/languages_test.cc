// Frames in Python, Fortran and Chapel.
#include <fmt/format.h>

#include <csignal>
#include <sstream>

#include "test/support/views.h"

namespace rankstack::test {
namespace {

using testing::EndsWith;

std::string called_library() { return build("called_from_python.cc", Mpi::none, {"-O2", "-g", "-shared", "-fPIC"}); }

// For each thread, its steps that are in a .py file.
Words python_paths(const View& view) {
  Words paths;
  for (const std::string& group : view.groups + view.other_threads) {
    Words steps;
    const std::string path = group.substr(group.find(": ") + 2) + " > ";
    for (size_t start = 0, end = 0; (end = path.find(" > ", start)) != std::string::npos; start = end + 3) {
      if (path.find(".py:", start) < end) steps.push_back(path.substr(start, end - start));
    }
    if (!steps.empty()) paths.push_back(fmt::format("{}", fmt::join(steps, " > ")));
  }
  return paths;
}

// The parameter is a version from conda-forge, or "system".
class Python : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const char* folder = getenv("RANKSTACK_TEST_PYTHONS");
    python = GetParam() == "system" ? "/usr/bin/python3"
                                    : fmt::format("{}/{}/bin/python", folder != nullptr ? folder : "", GetParam());
    if (!fs::exists(python))
      GTEST_SKIP() << "there is no " << python << "; contrib/check installs it if it finds micromamba or conda";
    sandbox.set("opal_stacktrace_output", "file");
  }

  Words script(const std::string& how, int depth = 2) const {
    return {
        python, "-B", source_folder() / "test/programs/python_frames.py", how, called_library(), std::to_string(depth)};
  }

  // What Python's own traceback module has said.
  Words expected() {
    EXPECT_TRUE(eventually([&] { return fs::exists(sandbox.work / "expected"); }));
    Words paths;
    std::istringstream text(read_file(sandbox.work / "expected"));
    for (std::string line; std::getline(text, line);) paths.push_back(line);
    EXPECT_THAT(paths, SizeIs(3));
    return paths;
  }

  // Until the main thread has got from writing that file to where it stays.
  View snapshot_as_expected(int pid, const std::string& innermost) {
    const Words paths = expected();
    View view;
    eventually([&] {
      view = view_from(sandbox, {"rankstack", "snapshot", std::to_string(pid)});
      return HasFailure() || (testing::Value(python_paths(view), testing::UnorderedElementsAreArray(paths)) &&
                              testing::Value(view.groups, Contains(ContainsRegex(innermost))));
    });
    EXPECT_THAT(python_paths(view), testing::UnorderedElementsAreArray(paths)) << view;
    EXPECT_THAT(view.groups, Contains(ContainsRegex(innermost)));
    return view;
  }

  std::string python;
  Sandbox sandbox;
};

TEST_P(Python, FramesOfACrashAreThoseOfTraceback) {
  EXPECT_EQ(sandbox.run(Words{"rankstack", "run"} + script("crash")).signal(), SIGSEGV);
  const View view = view_from(sandbox);
  EXPECT_THAT(python_paths(view), testing::UnorderedElementsAreArray(expected())) << view;
  // In their place: C has called back into Python, which has called C again.
  EXPECT_THAT(view.groups[0],
              ContainsRegex("descend [^ ]+ > " + step("call_back", "called_from_python.cc", "call_back") +
                            " > finish [^ ]+ > " +
                            step("crash_in_library", "called_from_python.cc", "crash_in_library") + "$"));
  const std::string report = only_report(sandbox);
  EXPECT_THAT(report, ContainsRegex("      finish at [^ ]*python_frames.py:[0-9]+\n"));
  EXPECT_THAT(report, ContainsRegex("Other threads: 1 in [a-z_]+, called from größen at "));
  EXPECT_LT(count(report, "\n"), 60) << report;
}

TEST_P(Python, FramesOfASnapshotAreThoseOfTraceback) {
  // Without the agent, and with it.
  snapshot_as_expected(sandbox.start(script("sleep")), "finish [^ ]+ > [a-z_]*(sleep|select)$");
  fs::remove(sandbox.work / "expected");
  const int spinning = sandbox.start(Words{"rankstack", "run"} + script("spin"));
  snapshot_as_expected(spinning, "finish [^ ]+$");
}

TEST_P(Python, ThreadThatCallsAndReturnsAllTheTimeGetsNoBrokenPath) {
  const int pid = sandbox.start({python, "-c",
                                 "def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)\n"
                                 "open('ready', 'w').close()\n"
                                 "while True: fib(9)"});
  ASSERT_TRUE(eventually([&] { return fs::exists(sandbox.work / "ready"); }));
  int with_frames = 0;
  EXPECT_TRUE(eventually([&] {
    const std::string path = view_from(sandbox, {"rankstack", "snapshot", std::to_string(pid)}).groups.at(0);
    if (path.find("<string>") == std::string::npos) return HasFailure();
    EXPECT_THAT(path, HasSubstr(": <module> <string>:"));
    return ++with_frames == 8;
  }));
}

TEST_P(Python, DeepRecursionIsFolded) {
  sandbox.run(Words{"rankstack", "run"} + script("crash", 900));
  const std::string report = only_report(sandbox);
  EXPECT_THAT(report, ContainsRegex("descend at [^\n]*\n[^\n]*descend at [^\n]*\n[^\n]* 899 more calls repeat the one "
                                    "above\n[^\n]*<module> at "));
  EXPECT_LT(count(report, "\n"), 60) << report;
}

INSTANTIATE_TEST_SUITE_P(, Python, testing::Values("3.9", "3.10", "3.11", "3.12", "3.13", "system"),
                         [](const auto& test) { return test.param.substr(test.param.find('.') + 1); });

using UnknownPython = Python;

TEST_P(UnknownPython, GivesNativeFramesAndSaysSo) {
  sandbox.run(Words{"rankstack", "run"} + script("crash"));
  EXPECT_THAT(only_report(sandbox), AllOf(HasSubstr("only native frames are shown: Python 3.14 is not among"),
                                          HasSubstr("_PyEval_EvalFrame"), Not(HasSubstr(".py:"))));
}

INSTANTIATE_TEST_SUITE_P(, UnknownPython, testing::Values("3.14"));

using SystemPython = Python;

TEST_P(SystemPython, GivesTheCallOfMpi4pyItsLine) {
  SKIP_WITHOUT(Mpi::openmpi4);
  if (sandbox.run({python, "-c", "import mpi4py"}).exit_code() != 0) GTEST_SKIP() << "mpi4py is not installed";
  const int job = sandbox.start(run_4.prepare(sandbox, 1, script("mpi")));
  const View view = snapshot_as_expected(job, "finish [^ ]+ > MPI_Mprobe$");
  EXPECT_THAT(view.outcome.out, ContainsRegex(R"("place":"[^"]*python_frames.py:[0-9]+")"));
}

TEST_P(SystemPython, MayBeLeftOut) {
  sandbox.set("opal_stacktrace_language", "^python");
  sandbox.run(Words{"rankstack", "run"} + script("crash"));
  EXPECT_THAT(only_report(sandbox), AllOf(HasSubstr("_PyEval_EvalFrameDefault"), Not(HasSubstr(".py:"))));
}

// The C++ runtime then comes late, and only that module sees it.
TEST_P(SystemPython, LetsAModuleThrow) {
  sandbox.run({"rankstack", "run", python, "-c",
               "import ctypes, sys\nfor each in 1, 0: ctypes.CDLL(sys.argv[1]).throw_in_library(each)",
               called_library()});
  EXPECT_THAT(only_report(sandbox),
              ContainsRegex("Cause: uncaught exception std::runtime_error, first thrown in [^;]*" +
                            line_of("called_from_python.cc", "throw_in_library") + "; what"));
}

// It makes its own frame its caller, and takes its caller's code away.
TEST_P(SystemPython, WithDamagedFramesStillGetsItsReport) {
  sandbox.run({"rankstack", "run", python, "-c", R"(
import ctypes, sys
assert sys.version_info[:2] == (3, 11)
word = ctypes.c_uint64.from_address
crash = ctypes.CDLL(sys.argv[1]).crash_in_library
def inner():
    own = word(id(sys._getframe()) + 24).value
    outer = word(own + 48).value
    word(outer + 32).value = 8
    word(outer + 48).value = own
    crash(None)
def outer():
    inner()
outer())",
               called_library()});
  EXPECT_THAT(only_report(sandbox), AllOf(HasSubstr("inner at <string>:11"), HasSubstr("crash_in_library (cell=0x0)")));
}

INSTANTIATE_TEST_SUITE_P(, SystemPython, testing::Values("system"));

std::string path_of_crash(Sandbox& sandbox, const std::string& program) {
  sandbox.set("opal_stacktrace_output", "file");
  sandbox.run({"rankstack", "run", program});
  return view_from(sandbox).groups.at(0);
}

TEST(Fortran, ProceduresAndTheProgramHaveTheirNames) {
  SKIP_WITHOUT("gfortran");
  Sandbox sandbox;
  EXPECT_THAT(path_of_crash(sandbox, build("values.f90", Mpi::none, {"-O0", "-g"})),
              ContainsRegex(" > heat values.f90:[0-9]+ > " + step("mesh::relax", "values.f90", "crash") + "$"));
  Sandbox without_lines;
  EXPECT_THAT(path_of_crash(without_lines, build("values.f90", Mpi::none, {"-O0"})),
              EndsWith("main > (main program) > mesh::relax"));
}

// There is no Intel compiler here, so gfortran's symbols are renamed.
TEST(Fortran, NamesOfIntelAreReadAndThoseOfCAreLeft) {
  SKIP_WITHOUT("gfortran");
  Sandbox sandbox;
  sandbox.run({"objcopy", "--redefine-sym", "__mesh_MOD_relax=mesh_mp_relax_", "--redefine-sym", "MAIN__=set_mp_flag",
               build("values.f90", Mpi::none, {"-O0"}), "renamed"});
  EXPECT_THAT(path_of_crash(sandbox, "./renamed"), EndsWith("main > set_mp_flag > mesh::relax"));
}

// The program is not from Chapel's compiler, and only holds such tables.
TEST(Chapel, ProceduresHaveTheirFileAndLineAndTheRuntimeIsFolded) {
  for (const char* flag : {"-g", "-g0"}) {
    Sandbox sandbox;
    EXPECT_THAT(path_of_crash(sandbox, build("like_chapel.c", Mpi::none, {"-O2", flag})),
                ContainsRegex(": chpl__init_jacobi jacobi.chpl:1 > relax jacobi.chpl:14 > lost > users_c_function"));
    EXPECT_THAT(only_report(sandbox), AllOf(HasSubstr("      relax at jacobi.chpl:14\n"),
                                            HasSubstr("... 4 frames left out"), Not(HasSubstr("qthread_wrapper"))));
  }
}

TEST(Chapel, IsLeftAloneIfItsUserWantsNoStackTraces) {
  for (const auto& [wish, is_on] : {std::pair("0", false), std::pair("False", false), std::pair("yes", true)}) {
    Sandbox sandbox;
    sandbox.environment["CHPL_RT_UNWIND"] = wish;
    const std::string path = path_of_crash(sandbox, build("like_chapel.c", Mpi::none, {"-O2", "-g0"}));
    EXPECT_THAT(path, HasSubstr(is_on ? "relax jacobi.chpl:14" : "this_chpl3 > relax_chpl")) << wish;
  }
}

TEST(Chapel, WishThatARunningProgramHasSetItselfCounts) {
  for (const auto& [wish, is_on] : {std::pair("CHPL_RT_UNWIND=0", false), std::pair("CHPL_RT_UNWIND=1", true)}) {
    Sandbox sandbox;
    sandbox.environment["STAY"] = "1";
    const int pid = sandbox.start({build("like_chapel.c", Mpi::none, {"-O2", "-g0"}), wish});
    ASSERT_TRUE(eventually([&] { return fs::exists(sandbox.work / "ready"); }));
    EXPECT_THAT(view_from(sandbox, {"rankstack", "snapshot", std::to_string(pid)}).groups,
                ElementsAre(HasSubstr(is_on ? "relax jacobi.chpl:14" : "this_chpl3 > relax_chpl")));
  }
}

}  // namespace
}  // namespace rankstack::test
