// Jobs on two hosts, which are network namespaces: under each mpirun, and under a real Slurm. Ranks 0 and 1 are on
// one, and 2 and 3 on the other.
#include <fmt/format.h>
#include <unistd.h>

#include "test/support/views.h"

namespace rankstack::test {
namespace {

using testing::StartsWith;

// `settle` waits until the ranks of a job that sleeps have all got there, and the verdict matches $SETTLED.
constexpr const char* functions = R"(
  settle() {
    until [ $(ls | grep -c '^ready') = 4 ]; do sleep 0.01; done
    until rm -rf now; "$@" rankstack snapshot --save now; rankstack report now --format folded >folded
      grep -q 'usleep 1$' folded && grep -q 'Barrier 3$' folded &&
      rankstack report now | grep -q "^Verdict: $SETTLED"; do :; done
  }
)";

class TwoHosts : public WayTest {
 protected:
  void SetUp() override {
    WayTest::SetUp();
    if (getuid() != 0) GTEST_SKIP() << "namespaces need root";
    use_the_network(sandbox);
  }

  bool is_hydra() const { return GetParam().mpi == Mpi::mpich; }

  // In the script, `job` runs the program, and `on_each_host` any command.
  void run(const std::string& script, const std::string& source = "endings.c") {
    const Mpi mpi = GetParam().mpi;
    if (GetParam().has_plugin) sandbox.run({"rankstack", "enable"});
    const char* options =
        mpi == Mpi::openmpi5 ? "--bind-to none --prtemca plm_ssh_agent" : "--bind-to none --mca plm_rsh_agent";
    const std::string launcher = fmt::format("{} {} $REMOTE_SHELL", tool_of(mpi, "mpirun"),
                                             is_hydra() ? "-launcher ssh -launcher-exec" : options);
    const std::string definitions = fmt::format(R"(job() {{ exec {0} -host near:2,far:2 -n 4 {1} {2} "$@"; }}
                                                   on_each_host() {{ {0} -host near,far {3} "$@"; }})",
                                                launcher, GetParam().has_run ? "rankstack run" : "", build(source, mpi),
                                                is_hydra() ? "-ppn 1 -n 2" : "--pernode");
    outcome = sandbox.run(
        {source_folder() / "test/support/two-hosts", "bash", "-c", functions + definitions + "\n" + script});
  }

  Outcome outcome;
};

TEST_P(TwoHosts, BlameOnlyTheRankThatFailedFirst) {
  for (const auto& [how, verdict] : {std::pair("crash", "crash 3"), std::pair("abort", "abort 3"),
                                     std::pair("exit", "exited 3"), std::pair("vanish", "lost 3")}) {
    // Hydra does not end the job by itself when a far rank exits.
    const bool needs_push = is_hydra() && how == std::string_view("exit");
    run(needs_push ? "job exit 3 & until [ -s *.far.jsonl ]; do sleep 0.01; done; kill -KILL $!"
                   : fmt::format("job {} 3", how));
    const View view = view_from(sandbox);
    EXPECT_EQ(view.verdict, verdict) << view << outcome;
    EXPECT_THAT(report_files(sandbox.work), testing::Each(StartsWith("stacktrace.3.")));
    if (is_hydra()) {
      // It kills the far ranks at once, which only now and then leaves time to catch one.
      EXPECT_THAT(view.groups, Contains(StartsWith("3: ")));
      EXPECT_EQ(view.not_captured.empty(), view.summary.find("not captured") == std::string::npos);
    } else {
      EXPECT_THAT(view.groups, ElementsAre(StartsWith("3: "), "0-2: " + in_barrier())) << how << view;
    }
    sandbox.run({"sh", "-c", "rm *"});
  }
}

TEST_P(TwoHosts, AreMergedInASnapshotAndAtATimeLimit) {
  // A rank counts as waiting only after half a second, which each reaches in its own time.
  sandbox.environment["SETTLED"] = GetParam().has_run ? "stalled.*ranks 0-2 have waited" : "running";
  run("job sleep 3 & settle on_each_host; kill $!; wait");
  const View before = view_from(sandbox, {"rankstack", "report", "now"});
  EXPECT_THAT(before.summary,
              HasSubstr(GetParam().has_run ? "ranks 0-2 have waited for it" : "Ranks 0-3 on 2 nodes are running"));
  EXPECT_THAT(before.groups, ElementsAre(StartsWith("3: main"), "0-2: " + in_barrier()));
  const View after = view_from(sandbox);
  EXPECT_EQ(after.groups, before.groups) << after << outcome;
  EXPECT_EQ(after.verdict, "terminated 0-3") << after;
}

INSTANTIATE_TEST_SUITE_P(, TwoHosts, testing::Values(plugin_4, plugin_5, run_mpich), testing::PrintToStringParamName());

class TwoHostsHung : public TwoHosts {
 protected:
  void SetUp() override {
    TwoHosts::SetUp();
    sandbox.set("opal_stacktrace_hang_timeout", "3");
    sandbox.set("opal_stacktrace_hang_action", "abort");
  }
};

TEST_P(TwoHostsHung, GetOneVerdictInTheLog) {
  sandbox.set("opal_stacktrace_output", "stderr");
  run("job head_to_head", "hangs.c");
  EXPECT_NE(outcome.exit_code(), 0);
  EXPECT_EQ(count(outcome.err, "*** End of"), 2) << outcome;
  EXPECT_EQ(count(outcome.err, "Deadlock: ranks 1 and 3 wait for each other; ranks 0 and 2 wait behind them"), 1)
      << outcome;
  EXPECT_THAT(sandbox.files(), testing::Each(StartsWith("ready.")));
  write_file(sandbox.work / "job.log", outcome.err);
  const View view = view_from(sandbox, {"rankstack", "report", "job.log"});
  EXPECT_EQ(view.verdict + view.not_captured, "deadlock 1,3") << view;
}

TEST_P(TwoHostsHung, AreBothCapturedThoughOnlyOneWaits) {
  run("job slow_half", "hangs.c");
  EXPECT_NE(outcome.exit_code(), 0);
  const View view = view_from(sandbox);
  EXPECT_EQ(view.verdict + view.not_captured, "stalled 2-3") << view << outcome;
  EXPECT_EQ(sandbox.run({"sh", "-c", "cat *.jsonl | wc -l"}).out, "2\n");
}

TEST_P(TwoHostsHung, ProveNothingWithoutOneOfThem) {
  run("job head_to_head", "hangs.c");
  EXPECT_EQ(view_from(sandbox).verdict, "deadlock 1,3") << outcome;
  sandbox.run({"sh", "-c", "rm *.far.jsonl"});
  const View view = view_from(sandbox);
  EXPECT_EQ(view.verdict, "waiting 0-1") << view;
  EXPECT_EQ(view.not_captured, "2-3");
}

INSTANTIATE_TEST_SUITE_P(, TwoHostsHung, testing::Values(run_4, run_mpich), testing::PrintToStringParamName());

class Slurm : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_WITHOUT(Mpi::openmpi4);
    for (const char* program : {"srun", "../sbin/slurmctld", "../sbin/slurmd", "../sbin/munged"}) SKIP_WITHOUT(program);
    if (getuid() != 0) GTEST_SKIP() << "namespaces need root";
    use_the_network(sandbox);
  }

  // In the script, $job runs endings.c.
  void run(const std::string& script) {
    constexpr const char* definitions = R"sh(
      job="srun -K -N2 --ntasks-per-node 2 --mpi=pmix rankstack run $0"
      submit() {
        id=$(sbatch --parsable -t 10 -N2 --ntasks-per-node 2 --wrap "$job sleep 3")
        settle srun --overlap --jobid $id -N2 --ntasks-per-node 1
      }
      drain() { while [ -n "$(squeue -h)" ]; do sleep 0.1; done; }
    )sh";
    outcome = sandbox.run({source_folder() / "test/support/in-slurm", "bash", "-c", functions + (definitions + script),
                           build("endings.c", Mpi::openmpi4)});
  }

  void expect(const std::string& folder, const std::string& verdict) {
    const View view = view_from(sandbox, {"rankstack", "report", folder});
    EXPECT_EQ(view.verdict, verdict) << view << outcome;
    // At MPI_Abort, Slurm kills the other nodes' ranks at once.
    if (verdict == "abort 3") return;
    EXPECT_THAT(view.groups, ElementsAre(StartsWith("3: "), "0-2: " + in_barrier())) << view;
  }

  Sandbox sandbox;
  Outcome outcome;
};

TEST_F(Slurm, SrunGivesEachVerdict) {
  run("for how in crash abort exit vanish; do mkdir $how; (cd $how; $job $how 3); done");
  expect("crash", "crash 3");
  expect("abort", "abort 3");
  expect("exit", "exited 3");
  expect("vanish", "lost 3");
}

TEST_F(Slurm, SnapshotMergesTheNodesAndScancelIsATermination) {
  sandbox.environment["SETTLED"] = "stalled";
  run("submit; rankstack snapshot $(grep -l '^srun$' /proc/[0-9]*/comm | cut -d/ -f3 | head -1) >of-srun; scancel $id; "
      "drain");
  expect("now", "stalled 3");
  expect(".", "terminated 0-3");
  EXPECT_THAT(read_file(sandbox.work / "of-srun"), ContainsRegex("Verdict: (waiting|stalled)"));
}

// Slurm looks at the time only every 30 seconds.
TEST_F(Slurm, TimeLimitIsATermination) {
  run("submit; scontrol update jobid=$id EndTime=now+1; drain");
  EXPECT_THAT(read_file(sandbox.work / "slurm-1.out"), HasSubstr("DUE TO TIME LIMIT"));
  expect(".", "terminated 0-3");
}

}  // namespace
}  // namespace rankstack::test
