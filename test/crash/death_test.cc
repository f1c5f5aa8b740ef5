// A dying process always dies, and as it would have without rankstack.
#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <sstream>

#include "test/support/jobs.h"
#include "test/support/reports.h"

namespace rankstack::test {
namespace {

// At its timeout the agent sends itself SIGKILL, so a death by SIGSEGV came before that.
using Death = WayTest;

TEST_P(Death, ComesThoughStderrIsAFullPipe) {
  sandbox.set("opal_stacktrace_timeout", "6");
  for (const std::string name : {"full_stderr", "full_stderr_and_nothing_to_spare"}) {
    const Outcome outcome = run_job(1, "surroundings.cc", {name});
    EXPECT_TRUE(GetParam().died_of(SIGSEGV, outcome)) << name << outcome;
  }
  EXPECT_TRUE(eventually([&] { return sandbox.live_processes().empty(); }));
}

// A FUSE mount whose server never reads.
TEST_P(Death, ComesThoughTheFileSystemDoesNotAnswer) {
  const fs::path stuck = sandbox.root / "stuck";
  fs::create_directory(stuck);
  build("surroundings.cc", GetParam().mpi);
  constexpr int no_fuse = 77;
  sandbox.before_exec = [&] {
    const std::string options = fmt::format("fd={},rootmode=40000,user_id=0,group_id=0", open("/dev/fuse", O_RDWR));
    if (unshare(CLONE_NEWNS) != 0 || mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
        mount("stuck", stuck.c_str(), "fuse", 0, options.c_str()) != 0) {
      _exit(no_fuse);
    }
  };
  if (sandbox.run({"true"}).exit_code() == no_fuse) GTEST_SKIP() << "mounting FUSE needs root and /dev/fuse";

  sandbox.set("opal_stacktrace_output", "file:" + (stuck / "trace").native());
  sandbox.set("opal_stacktrace_timeout", "8");
  const Outcome outcome = run_job(1, "surroundings.cc", {"cleared_environment"});
  EXPECT_TRUE(GetParam().died_of(SIGSEGV, outcome)) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("rankstack: the sink file did not finish in time; the report follows here"));
  EXPECT_THAT(lines_in(outcome.err, "surroundings.cc"), Contains(line_of("surroundings.cc", "crash")));
}

TEST_P(Death, LeavesTheOriginalFaultInTheCore) {
  SKIP_WITHOUT("gdb");
  if (const std::string why = why_no_cores(); !why.empty()) GTEST_SKIP() << why;
  sandbox.before_exec = allow_cores;
  const std::string program = build("faults.cc", GetParam().mpi, {"-O2", "-g", "-fopenmp"});
  sandbox.run(GetParam().prepare(sandbox, 1, {program, "write_to_0x1234"}));
  ASSERT_THAT(sandbox.files(), ElementsAre(testing::StartsWith("core")));

  const Outcome gdb =
      sandbox.run({"gdb", "-nx", "-batch", "-ex", "p $_siginfo.si_signo", "-ex", "p $_siginfo.si_code", "-ex",
                   "p $_siginfo._sifields._sigfault.si_addr", "-ex", "bt 1", program, sandbox.files()[0]});
  EXPECT_THAT(gdb.out, HasSubstr("$1 = 11\n$2 = 1\n$3 = (void *) 0x1234\n"));
  EXPECT_THAT(gdb.out, ContainsRegex("#0 [^\n]*write_to_0x1234[^\n]*" + line_of("faults.cc", "write_to_0x1234")));
}

TEST_P(Death, WaitsForADebuggerOnRequest) {
  sandbox.set("opal_abort_delay", "1");
  const Outcome outcome = run_job(1, "surroundings.cc", {"cleared_environment"});
  EXPECT_TRUE(GetParam().died_of(SIGSEGV, outcome)) << outcome;
  EXPECT_THAT(outcome.err,
              ContainsRegex("End of error message \\*\\*\\*\n[^\n]* Delaying for 1 seconds before aborting"));
}

INSTANTIATE_TEST_SUITE_P(, Death, testing::Values(run_alone, plugin_4), testing::PrintToStringParamName());

TEST(DeathBySigkill, LeavesNoReporterSocketOrFile) {
  Sandbox sandbox;
  const std::string job = sandbox.root.filename();
  sandbox.environment.insert({{"PMIX_RANK", "0"}, {"PMIX_NAMESPACE", job}});
  sandbox.set("opal_stacktrace_component_path", unruly_component("backtrace"));
  sandbox.set("opal_stacktrace_backtrace_unruly_does", "hang");
  const int pid = sandbox.start({"rankstack", "run", build("one_rank.cc"), "0"});
  ASSERT_TRUE(eventually([&] { return fs::exists(sandbox.work / "hanging"); }));
  EXPECT_THAT(sandbox.live_processes(), SizeIs(3));
  EXPECT_THAT(read_file("/proc/net/unix"), HasSubstr(job));

  kill(pid, SIGKILL);
  sandbox.wait(pid);
  EXPECT_TRUE(eventually([&] { return sandbox.live_processes().empty(); }));
  EXPECT_TRUE(eventually([&] { return count(read_file("/proc/net/unix"), "." + job) == 0; }));
  EXPECT_THAT(sandbox.files(), ElementsAre("hanging"));
  EXPECT_TRUE(fs::is_empty(sandbox.root / "tmp"));
}

// How much of one of the agent's static stacks has been written to, in a process that waits for a debugger.
size_t stack_used(Sandbox& sandbox, int pid, const std::string& name, size_t& size) {
  const fs::path agent = installed().libdir / "librankstack.so.0";
  const auto line_with = [](const std::string& text, const std::string& part) {
    return std::istringstream(text.substr(text.rfind('\n', text.find(part)) + 1));
  };
  uint64_t base = 0;
  uint64_t offset = 0;
  line_with(read_file(fmt::format("/proc/{}/maps", pid)), agent) >> std::hex >> base;
  line_with(sandbox.run({"nm", "-SC", agent}).out, ")::" + name + "\n") >> std::hex >> offset >> size;

  std::string bytes(size, '\0');
  std::ifstream(fmt::format("/proc/{}/mem", pid))
      .seekg(static_cast<std::streamoff>(base + offset))
      .read(bytes.data(), std::ssize(bytes));
  return size - std::min(bytes.find_first_not_of('\0'), size);
}

TEST(HandlerStack, IsAtMostHalfUsedOnTheDeepestPath) {
  Sandbox sandbox;
  // The path without a reporter, and with a sink that fails, goes deepest.
  sandbox.set("opal_stacktrace_component_path", unruly_component("probe"));
  sandbox.set("opal_stacktrace_probe_unruly_does", "kill_reporter");
  sandbox.set("opal_stacktrace_backtrace", "^libdw");
  sandbox.set("opal_stacktrace_output", "file:missing/trace");
  sandbox.set("opal_abort_delay", "-1");
  const int pid = sandbox.start({"rankstack", "run", build("one_rank.cc"), "0"});
  ASSERT_TRUE(eventually([&] { return count(sandbox.stderr_so_far(pid), "Looping forever") == 1; }));

  for (const std::string name : {"crash_stack", "helper_stack"}) {
    size_t size = 0;
    const size_t used = stack_used(sandbox, pid, name, size);
    std::cout << fmt::format("{}: {} of {} bytes\n", name, used, size);
    EXPECT_GT(used, 0);
    EXPECT_LE(used, size / 2);
  }
  kill(pid, SIGTERM);
  EXPECT_EQ(sandbox.wait(pid).signal(), SIGSEGV);
}

TEST(SignalSafetyCheck, RefusesAnArchiveThatCallsMalloc) {
  Sandbox sandbox;
  write_file(sandbox.work / "unsafe.c", "#include <stdlib.h>\nvoid* get(void) { return malloc(1); }\n");
  ASSERT_EQ(sandbox.run({"sh", "-c", "gcc -c unsafe.c && ar rc unsafe.a unsafe.o"}).exit_code(), 0);
  const Outcome outcome = sandbox.run({source_folder() / "opal/agent/check-signal-safety", "unsafe.a"});
  EXPECT_EQ(outcome.exit_code(), 1);
  EXPECT_THAT(outcome.err, HasSubstr("unsafe.a[unsafe.o]: malloc"));
}

}  // namespace
}  // namespace rankstack::test
