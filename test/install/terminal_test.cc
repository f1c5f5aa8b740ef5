// What a person at a terminal gets from the command: examples, suggestions and progress.
#include <csignal>

#include "test/support/jobs.h"
#include "test/support/reports.h"

namespace rankstack::test {
namespace {

TEST(Terminal, MistypedWordGetsASuggestionOnlyIfOneIsNear) {
  Sandbox sandbox;
  write_file(sandbox.work / "job.log", "");
  for (const auto& [call, message] : std::vector<std::pair<Words, std::string>>{
           {{"reprot"}, "reprot is not a command; did you mean report?\nSee `rankstack --help`"},
           {{"Symbolise", "job.log"}, "did you mean symbolize?"},
           {{"snap"}, "did you mean snapshot?"},
           {{"help"}, "did you mean --help?"},
           {{"--mca", "a", "b", "run", "true"}, "--mca is not an option here\n"},
           {{"/bin/true"}, "did you mean `rankstack run /bin/true`?"},
           {{"./job.log"}, "did you mean `rankstack report ./job.log`?"},
           {{"report", "--fromat", "json"}, "did you mean --format?\nSee `rankstack report --help`"},
           {{"report", "--format", "pdf"}, "text,json,html,dot,folded"},
           {{"frob\033nicate"}, "frob\\x1bnicate is not a command\n"}}) {
    const Outcome outcome = sandbox.run(Words{"rankstack"} + call);
    EXPECT_EQ(outcome.exit_code(), 2);
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

TEST(Terminal, LongWorkShowsItsStepAndErasesItBeforeTheAnswer) {
  Sandbox sandbox;
  const int subject = sandbox.start({build("surroundings.cc"), "waiting", "ready"});
  ASSERT_TRUE(eventually([&] { return fs::exists(sandbox.work / "ready"); }));
  sandbox.set("opal_stacktrace_component_path", unruly_component("backtrace"));
  sandbox.set("opal_stacktrace_backtrace_unruly_does", "hang");
  sandbox.set("opal_stacktrace_timeout", "600");
  const int terminal =
      sandbox.start({"script", "-qfec", "exec rankstack snapshot " + std::to_string(subject), "screen"});
  const std::string step = "\r\033[Krankstack: finding frames and lines (";
  ASSERT_TRUE(eventually([&] {
    return fs::exists(sandbox.work / "hanging") && read_file(sandbox.work / "screen").find(step) != std::string::npos;
  }));

  // The component hangs in the grandchild of the terminal.
  int stuck = terminal;
  for (int level = 0; level < 2; ++level) {
    stuck = std::stoi(read_file("/proc/" + std::to_string(stuck) + "/task/" + std::to_string(stuck) + "/children"));
  }
  kill(stuck, SIGKILL);
  const std::string screen = sandbox.wait(terminal).out;
  EXPECT_THAT(screen, ContainsRegex("s\\)\r\033\\[K(\033\\[[0-9;]*m)?Verdict"));
  EXPECT_THAT(screen.substr(screen.find("Verdict")), Not(HasSubstr("\033[K")));
}

TEST(Terminal, ProgressStaysOutOfAFile) {
  Sandbox sandbox;
  const int subject = sandbox.start({build("surroundings.cc"), "waiting", "ready"});
  ASSERT_TRUE(eventually([&] { return fs::exists(sandbox.work / "ready"); }));
  sandbox.set("opal_stacktrace_component_path", unruly_component("backtrace"));
  sandbox.set("opal_stacktrace_backtrace_unruly_does", "hang");
  sandbox.set("opal_stacktrace_timeout", "4");
  const Outcome outcome = sandbox.run({"rankstack", "snapshot", std::to_string(subject)});
  EXPECT_THAT(outcome.out, HasSubstr("did not finish in time"));
  EXPECT_EQ(outcome.err, "");
}

}  // namespace
}  // namespace rankstack::test
