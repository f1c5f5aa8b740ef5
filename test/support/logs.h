// For tests of `rankstack symbolize`, around the program traced.cc.
#pragma once

#include <sstream>

#include "test/support/jobs.h"
#include "test/support/reports.h"

namespace rankstack::test {

inline const Words traced_flags{"-O2", "-g", "-rdynamic"};

inline Words traced_lines() {
  Words lines;
  for (const char* mark : {"fault", "inlined_call", "call", "main"}) lines.push_back(line_of("traced.cc", mark));
  return lines;
}

inline Words split_lines(const std::string& text) {
  Words lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

// Whether the output is the input with whole lines added.
inline bool keeps(const std::string& input, const std::string& output) {
  const Words wanted = split_lines(input);
  auto next = wanted.begin();
  for (const std::string& line : split_lines(output)) next += next != wanted.end() && line == *next ? 1 : 0;
  return next == wanted.end();
}

class LogTest : public testing::Test {
 protected:
  LogTest() {
    sandbox.set("opal_stacktrace_cache", "none");
    sandbox.set("opal_stacktrace_debug_path", sandbox.root / "debug");
  }

  // Also checks that the log is kept, and that a second run adds nothing.
  Outcome symbolize(const std::string& log, const Words& options = {}) {
    sandbox.input = log;
    Outcome outcome = sandbox.run(Words{"rankstack", "symbolize"} + options);
    EXPECT_EQ(outcome.exit_code(), 0) << outcome;
    EXPECT_TRUE(keeps(log, outcome.out)) << outcome;
    sandbox.input = outcome.out;
    EXPECT_EQ(sandbox.run(Words{"rankstack", "symbolize"} + options).out, outcome.out);
    sandbox.input.clear();
    return outcome;
  }

  void run_script(const std::string& script, const Words& arguments = {}) {
    const Outcome outcome = sandbox.run(Words{"bash", "-ec", script} + arguments);
    ASSERT_EQ(outcome.exit_code(), 0) << outcome;
  }

  Sandbox sandbox;
};

}  // namespace rankstack::test
