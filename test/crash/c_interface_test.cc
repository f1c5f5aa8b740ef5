// <rankstack/stacktrace.h>, built through pkg-config as C and as C++.
#include <csignal>

#include "test/support/jobs.h"
#include "test/support/reports.h"

namespace rankstack::test {
namespace {

class CInterface : public testing::TestWithParam<std::string> {
 protected:
  void build_program() {
    const std::string script =
        GetParam() + " -g -Wall -Wextra -Werror -rdynamic \"$0\" -o program $(pkg-config --cflags --libs rankstack)";
    const Outcome made = sandbox.run({"sh", "-c", script, source_folder() / "test/programs/c_interface.c"});
    ASSERT_EQ(made.exit_code(), 0) << made;
  }

  void SetUp() override { build_program(); }

  Sandbox sandbox;
};

TEST_P(CInterface, RegisteringReportsCrashesAndLinkingAloneDoesNot) {
  const Outcome registered = sandbox.run({"./program", "register"});
  EXPECT_EQ(registered.signal(), SIGSEGV);
  EXPECT_THAT(lines_in(registered.err, "c_interface.c"), Contains(line_of("c_interface.c", "fault"))) << registered;
  EXPECT_EQ(count_reports(sandbox.run({"rankstack", "run", "./program", "register"}).err), 1);

  const Outcome linked = sandbox.run({"./program", "unregistered"});
  EXPECT_EQ(linked.signal(), SIGSEGV);
  EXPECT_EQ(linked.err, "");
}

TEST_P(CInterface, RegisteringRefusesABadSignalList) {
  for (const std::string list : {"99", "9", "11,", "11:foo", "SIGSEGV"}) {
    sandbox.set("opal_signal", list);
    EXPECT_EQ(sandbox.run({"./program", "register"}).exit_code(), 5) << list;
  }
}

TEST_P(CInterface, StackStartsAtTheCallerAndTheProgramSeesNoChild) {
  for (const std::string name : {"output", "string"}) {
    const Outcome outcome = sandbox.run({"./program", name});
    EXPECT_EQ(outcome.exit_code(), 0) << outcome;
    EXPECT_THAT(outcome.out, ContainsRegex("^\\[ 0\\] [^\n]*/program[^\n]*\n +run_case[^\n]*" +
                                           line_of("c_interface.c", name) + ":"));
    EXPECT_THAT(outcome.out, AllOf(HasSubstr("main at "), Not(HasSubstr("librankstack"))));
  }
}

TEST_P(CInterface, StackHasNoLinesButAllFramesWithoutTheReporter) {
  const Installation broken(sandbox.root / "broken");
  fs::remove(broken.libdir / "rankstack/rankstack-reporter");
  sandbox.use(broken);
  build_program();
  for (const std::string name : {"output", "string"}) {
    EXPECT_THAT(sandbox.run({"./program", name}).out,
                ContainsRegex("^\\[ 0\\] [^\n]*run_case[^\n]*\n\\[ 1\\] [^\n]*\\(main\\+0x"));
  }
}

TEST_P(CInterface, PrintHasGlibcsFormAndKeepsTheStreamsOrder) {
  const Outcome outcome = sandbox.run({"./program", "print"});
  EXPECT_EQ(outcome.exit_code(), 0);
  EXPECT_THAT(outcome.out,
              ContainsRegex("^before\n\\[ 0\\] [^\n]*\\(rankstack_backtrace_print\\+0x[0-9a-f]+\\)\\[0x[0-9a-f]+\\]\n"
                            "\\[ 1\\] [^\n]*run_case"));
}

TEST_P(CInterface, PrintWorksInAHandlerWithPrefixAndStrip) {
  const Outcome outcome = sandbox.run({"./program", "handler"});
  EXPECT_EQ(outcome.exit_code(), 0);
  EXPECT_EQ(count(outcome.out, "handler: ["), count(outcome.out, "\n"));
  EXPECT_THAT(outcome.out, AllOf(ContainsRegex("^handler: \\[ 0\\] [^\n]*/program\\(\\+0x"), HasSubstr("(main+0x")));
  EXPECT_EQ(sandbox.run({"./program", "nowhere"}).exit_code(), 5);
}

// Its pages are used again, but not for so long a prefix; and the loader does not know a program that it was given.
TEST_P(CInterface, PrintGivesTheSameFramesHoweverItFindsThem) {
  const std::string frames = "./program again | grep -v ^handler | sed 's/^>*//; s|[^ ]*/lib|lib|; s/\\[0x.*//'";
  const std::string all = sandbox.run({"sh", "-c", frames}).out;
  const std::string first = all.substr(0, all.size() / 3);
  EXPECT_THAT(first, HasSubstr((sandbox.work / "program(main+0x").native()));
  EXPECT_EQ(all, first + first + first);
  EXPECT_EQ(sandbox.run({"sh", "-c", "/usr/bin/ld.so " + frames}).out, all);
}

INSTANTIATE_TEST_SUITE_P(, CInterface, testing::Values("gcc -std=gnu99", "g++ -x c++"),
                         [](const auto& test) { return test.index == 0 ? "c" : "cxx"; });

}  // namespace
}  // namespace rankstack::test
