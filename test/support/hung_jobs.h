// For tests of the jobs of hangs.c, and of others that hang.
#pragma once

#include <csignal>

#include "test/support/views.h"

namespace rankstack::test {

// A tail call would hide the line that a test expects.
inline std::string build_hangs(Mpi mpi) { return build("hangs.c", mpi, {"-O2", "-g", "-fno-optimize-sibling-calls"}); }

class HungJobs : public testing::Test {
 protected:
  void start(const Way& way, const Words& program, int ranks = 4) {
    job = sandbox.start(way.prepare(sandbox, ranks, program));
  }

  View snapshot() { return view_from(sandbox, {"rankstack", "snapshot", std::to_string(job)}); }

  // Takes snapshots until one has that verdict. None before it may name a deadlock that is not there.
  View settle_on(const std::string& verdict, const std::string& words = "") {
    View view;
    eventually([&] {
      // Before the ranks have started, there is no job to look at.
      if (keepers_of(sandbox).empty()) return false;
      view = snapshot();
      if (!verdict.starts_with("deadlock")) {
        EXPECT_THAT(view.verdict, Not(HasSubstr("deadlock"))) << view;
      }
      return HasFailure() || (view.verdict == verdict && view.summary.find(words) != std::string::npos);
    });
    EXPECT_EQ(view.verdict, verdict) << view << sandbox.stderr_so_far(job);
    EXPECT_THAT(view.summary, HasSubstr(words));
    return view;
  }

  void let_go(const std::string& file = "go") { write_file(sandbox.work / file, ""); }

  Outcome terminate() {
    kill(job, SIGTERM);
    Outcome outcome = sandbox.wait(job);
    wait_for_keepers(sandbox);
    return outcome;
  }

  Sandbox sandbox;
  int job = 0;
};

class HungJobsByWay : public HungJobs, public testing::WithParamInterface<Way> {
 protected:
  void SetUp() override { SKIP_WITHOUT(GetParam().mpi); }
};

}  // namespace rankstack::test
