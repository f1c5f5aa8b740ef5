// Every kind of fault, in every kind of surroundings, through both ways in: the right line, the right status, and
// an end before the deadline. A process that met its deadline would have died of SIGKILL, or reported no line.
#include <csignal>
#include <tuple>

#include "test/support/jobs.h"
#include "test/support/processor.h"
#include "test/support/reports.h"

namespace rankstack::test {
namespace {

enum class Needs : uint8_t { nothing, mpi, preloading };

struct Fault {
  std::string source;
  std::string name;
  int signal;
  Words marks;  // the first of these is the innermost line of the program
  Words patterns;
  Needs needs = Needs::nothing;
};

std::ostream& operator<<(std::ostream& stream, const Fault& fault) { return stream << fault.name; }

Fault kind(const std::string& name, int signal, Words patterns = {}, Words marks = {}, Needs needs = Needs::nothing) {
  return {"faults.cc", name, signal, marks.empty() ? Words{name} : std::move(marks), std::move(patterns), needs};
}

Fault amid(const std::string& name, Words patterns = {}) {
  return {"surroundings.cc", name, SIGSEGV, {"crash"}, std::move(patterns)};
}

const char* const main_overflow = "Cause: stack overflow: the main thread needed more than its limit of 8.0 MiB";
const char* const thread_overflow = "Cause: stack overflow: the thread needed more than its stack of 8.0 MiB";
const char* const folded = "[0-9]{5,} more frames repeat the one above";

const std::vector<Fault> faults{
    kind("null_write", SIGSEGV, {"Signal code: Address not mapped \\(1\\)", "Failing at address: \\(nil\\)"}),
    kind("overflow_main", SIGSEGV,
         {main_overflow, folded, "; the recursion of recurse\\(int\\) is [0-9]{5,} frames deep\n"},
         {"recurse", "overflow_main"}),
    kind("overflow_mutual", SIGSEGV,
         {main_overflow, "frames repeat the 2 above", "recursion of p[io]ng\\(int\\), p[io]ng"},
         {"ping_pong", "overflow_mutual"}),
    kind("overflow_thread", SIGSEGV, {thread_overflow, folded}, {"recurse", "overflow_thread"}),
    kind("overflow_openmp", SIGSEGV, {thread_overflow, folded}, {"recurse", "overflow_openmp"}),
    kind("huge_frame", SIGSEGV, {main_overflow, "; the frame of fill_huge_frame\\(\\) takes 64.0 MiB"},
         {"huge", "huge_frame"}),
    kind("null_call", SIGSEGV, {"\\[ 0\\] \\[0x0\\]"}),
    kind("wild_call", SIGSEGV, {"Failing at address: 0xdead0000"}),
    kind("in_libc", SIGSEGV, {"\\[ 0\\] [^ ]*/libc.so"}),
    kind("in_libmpi", SIGSEGV, {"\\[ 0\\] [^ ]*/libmpi"}, {}, Needs::mpi),
    kind("in_callback", SIGSEGV, {"qsort"}, {"in_callback", "sort"}),
    kind("in_own_handler", SIGSEGV, {"<signal handler called>"}, {"in_own_handler", "interrupted"}),
    kind("in_generated_code", SIGILL, {"frames may be missing"}),
    kind("cut_mapped_file", SIGBUS, {"Signal: Bus error \\(7\\)"}),
    kind("divide_by_zero", SIGFPE, {"Integer divide-by-zero"}),
    kind("floating_point_trap", SIGFPE, {"Floating point divide-by-zero"}),
    kind("illegal_instruction", signal_of_builtin_trap),
    kind("breakpoint", SIGTRAP),
    kind("calls_abort", SIGABRT, {"Signal: Aborted \\(6\\)"}),
    kind("failed_assert", SIGABRT),
    kind("uncaught_exception", SIGABRT, {"__cxa_throw"}),
    kind("smashed_stack", SIGSEGV, {"The stack stops here: .* overwritten"}),
    kind("double_free", SIGABRT),
    kind("corrupt_heap", SIGABRT),
    kind("after_finalize", SIGSEGV, {}, {}, Needs::mpi),
    kind("before_init", SIGSEGV, {}, {}, Needs::preloading),
    amid("heap_locked_here"),
    amid("heap_locked_elsewhere"),
    amid("loader_locked_here"),
    amid("loader_locked_elsewhere"),
    amid("stdio_locked_here"),
    amid("stdio_locked_elsewhere"),
    amid("no_descriptors", {"system: 64 files are open, of a limit of 64", "Other threads: 1 in "}),
    amid("no_address_space", {"system: address space is at 4.0 GiB of its limit of 4.0 GiB"}),
    amid("no_ptrace", {"Other threads: 1 in "}),
    amid("unprivileged"),
    amid("many_threads_fault"),
    amid("hundreds_of_threads", {"Other threads: (49[0-9]|500) in pause"}),
    amid("threads_block_signals", {"Other threads: [1-7] in pause"}),
    amid("threads_come_and_go"),
    amid("thread_would_exit"),
    amid("no_room_for_signals"),
    amid("on_a_fiber", {"as the first of a fiber does"}),
    amid("main_thread_exited"),
    amid("thread_cancelled"),
    amid("changed_folder"),
    amid("cleared_environment"),
    amid("closed_descriptors"),
    amid("ignored_sigchld"),
    amid("exit_and_fork_hooks"),
    amid("tiny_alternate_stack"),
    amid("hostile_thread_name", {R"("a\\x0ab\\x1b\[2J")"}),
};

std::vector<std::tuple<Way, Fault>> matrix() {
  std::vector<std::tuple<Way, Fault>> cases;
  for (const Way& way : {run_alone, plugin_4, plugin_5, run_mpich}) {
    for (const Fault& fault : faults) {
      if ((fault.needs == Needs::mpi && way.mpi == Mpi::none) || (fault.needs == Needs::preloading && !way.has_run)) {
        continue;
      }
      cases.emplace_back(way, fault);
    }
  }
  return cases;
}

using FaultMatrix = testing::TestWithParam<std::tuple<Way, Fault>>;

TEST_P(FaultMatrix, GivesTheLineAndDies) {
  const auto& [way, fault] = GetParam();
  SKIP_WITHOUT(way.mpi);
  if (fault.signal == SIGFPE && !why_arithmetic_cannot_trap.empty()) GTEST_SKIP() << why_arithmetic_cannot_trap;
  Sandbox sandbox;
  sandbox.set("opal_stacktrace_output", "file");
  const std::string program = build(fault.source, way.mpi, {"-O2", "-g", "-fopenmp", "-fno-stack-clash-protection"});
  const Outcome outcome = sandbox.run(way.prepare(sandbox, 1, {program, fault.name}));

  EXPECT_TRUE(way.died_of(fault.signal, outcome)) << outcome;
  EXPECT_EQ(count_reports(outcome.out + outcome.err), 0) << outcome;
  EXPECT_THAT(sandbox.files(), ElementsAre(MatchesRegex("stacktrace-.*\\.jsonl"), MatchesRegex("stacktrace[.0-9]+")));
  const std::string report = only_report(sandbox);
  const Words lines = lines_in(report, fault.source);
  ASSERT_THAT(lines, Not(IsEmpty())) << report;
  EXPECT_EQ(lines[0], line_of(fault.source, fault.marks[0])) << report;
  for (const std::string& mark : fault.marks) EXPECT_THAT(lines, Contains(line_of(fault.source, mark))) << report;
  for (const std::string& pattern : fault.patterns) EXPECT_THAT(report, ContainsRegex(pattern));
  const bool is_overflow = fault.marks[0] == "recurse" || fault.marks[0] == "ping_pong" || fault.marks[0] == "huge";
  EXPECT_EQ(count(report, "Cause: stack overflow"), is_overflow) << report;
  EXPECT_THAT(report, Not(HasSubstr("rankstack: ")));
  EXPECT_LT(count(report, "\n"), 100) << report;
}

INSTANTIATE_TEST_SUITE_P(, FaultMatrix, testing::ValuesIn(matrix()), [](const auto& test) {
  return std::get<Way>(test.param).name() + "_" + std::get<Fault>(test.param).name;
});

TEST(OverflowInAHandler, InventsNoFrames) {
  const Outcome outcome = Sandbox().run(
      {"rankstack", "run", build("faults.cc", Mpi::none, {"-O2", "-g", "-fopenmp"}), "overflow_in_handler"});
  EXPECT_EQ(outcome.signal(), SIGSEGV);
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr(line_of("faults.cc", "recurse")), Not(ContainsRegex("[0-9]{6,} (more )?frames"))));
}

// A signal that is sent does not come again when the handler returns, as a fault does.
using SentSignal = WayTest;

TEST_P(SentSignal, EndsTheProcessAsWithoutRankstack) {
  for (const int signal : {SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV}) {
    const Outcome outcome = run_job(1, "surroundings.cc", {"signal_self", std::to_string(signal)});
    EXPECT_TRUE(GetParam().died_of(signal, outcome)) << outcome;
    EXPECT_EQ(count_reports(outcome.err), 1) << outcome;
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("(kill, sigsend, abort, etc.) (0)"), Not(HasSubstr("Failing at"))));
  }
}

INSTANTIATE_TEST_SUITE_P(, SentSignal, testing::Values(run_alone, plugin_4), testing::PrintToStringParamName());

}  // namespace
}  // namespace rankstack::test
