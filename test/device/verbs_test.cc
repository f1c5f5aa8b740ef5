// The verbs probe on InfiniBand, for which there is no software device. The sysfs tree is MADE UP: its names and forms
// are those of Linux's Documentation/ABI/stable/sysfs-class-infiniband and drivers/infiniband/core/sysfs.c, and a
// plain file stands for each device's.
#include <sys/stat.h>
#include <unistd.h>

#include "test/support/probes.h"

namespace rankstack::test {
namespace {

using testing::EndsWith;
using testing::StartsWith;

// What that document lists under "Errors info", and the two of "Misc info" that count lost packets.
const Words error_counters{"VL15_dropped",
                           "excessive_buffer_overrun_errors",
                           "link_error_recovery",
                           "local_link_integrity_errors",
                           "port_rcv_constraint_errors",
                           "port_rcv_errors",
                           "port_rcv_remote_physical_errors",
                           "port_rcv_switch_relay_errors",
                           "port_xmit_constraint_errors",
                           "port_xmit_discards",
                           "symbol_error"};
const Words other_counters{"link_downed",          "port_xmit_data",        "port_rcv_data",
                           "port_xmit_packets",    "port_rcv_packets",      "unicast_rcv_packets",
                           "unicast_xmit_packets", "multicast_rcv_packets", "multicast_xmit_packets",
                           "port_xmit_wait"};

// Port 1 of mlx5_0 is active, and port 2 has no cable.
void make_up_sysfs(const fs::path& root) {
  write_file(root / "class/infiniband_verbs/uverbs0/ibdev", "mlx5_0\n");
  for (const bool is_up : {true, false}) {
    const fs::path port = root / "class/infiniband/mlx5_0/ports" / (is_up ? "1" : "2");
    write_file(port / "state", is_up ? "4: ACTIVE\n" : "1: DOWN\n");
    write_file(port / "phys_state", is_up ? "5: LinkUp\n" : "2: Polling\n");
    write_file(port / "rate", is_up ? "200 Gb/sec (4X HDR)\n" : "10 Gb/sec (4X SDR)\n");
    write_file(port / "lid", is_up ? "0x12\n" : "0xffff\n");
    write_file(port / "link_layer", "InfiniBand\n");
    for (const std::string& counter : error_counters + other_counters) write_file(port / "counters" / counter, "0\n");
  }
}

// `put PORT FILE TEXT` changes the tree.
constexpr const char* functions = R"(
  put() { echo "$3" >$SYSFS_PATH/class/infiniband/mlx5_0/ports/$1/$2; }
  pull() { put 1 state '1: DOWN'; put 1 phys_state '2: Polling'; put 1 counters/link_downed 1; }
  open_card() { mkdir -p dev/infiniband; exec 7>dev/infiniband/uverbs0; }
  await_ranks() { until [ $(ls | grep -c '^ready') = $1 ]; do sleep 0.01; done; }
  export -f put pull open_card
)";

void use_made_up_fabric(Sandbox& sandbox) {
  make_up_sysfs(sandbox.environment["SYSFS_PATH"] = sandbox.root / "sys");
  sandbox.set("opal_stacktrace_probe", "verbs");
  mark_holders(sandbox);
}

Words script(const std::string& text) { return {"bash", "-c", baseline_functions + (functions + text)}; }

class InfiniBand : public testing::Test {
 protected:
  InfiniBand() { use_made_up_fabric(sandbox); }

  // The lines of a crash that follows those commands, other than on this machine's limit.
  Words crash_after(const std::string& commands) {
    const Outcome outcome =
        sandbox.run(Words{"rankstack", "run"} + script("await_baseline; " + commands + "; kill -SEGV $$"));
    EXPECT_EQ(outcome.signal(), SIGSEGV) << outcome;
    sandbox.run(script("await_no_holder"));
    Words lines = lines_of("verbs", outcome.err);
    std::erase_if(lines, [](const std::string& line) { return line.starts_with("the locked-memory limit"); });
    return lines;
  }

  Outcome check_after(const std::string& commands) { return sandbox.run(script(commands + "; rankstack probe")); }

  Sandbox sandbox;
};

TEST_F(InfiniBand, EachErrorCounterThatRoseIsNamedAndNoOther) {
  std::string commands = "put 2 counters/symbol_error 9";
  Words risen;
  for (const std::string& counter : error_counters + Words(other_counters.begin() + 1, other_counters.end())) {
    commands += fmt::format("; put 1 counters/{} 7", counter);
    if (risen.size() < error_counters.size()) risen.push_back(counter + " by 7");
  }
  EXPECT_THAT(
      crash_after(commands),
      ElementsAre(fmt::format("error counters of mlx5_0 port 1 rose since the job began: {}", fmt::join(risen, ", "))));
  EXPECT_THAT(crash_after("true"), IsEmpty());
  EXPECT_THAT(crash_after("put 1 counters/symbol_error 0; put 1 counters/port_rcv_errors 'N/A (no PMA)'"), IsEmpty());
}

TEST_F(InfiniBand, LinkThatFlappedSlowedOrLostItsManagerIsAFault) {
  EXPECT_THAT(
      crash_after("put 1 counters/link_downed 1; put 1 rate '50 Gb/sec (1X HDR)'"),
      ElementsAre(
          "mlx5_0 port 1 flapped: its link went down once since the job began, and it is ACTIVE again [fault]",
          "mlx5_0 port 1 has slowed to 50 Gb/sec (1X HDR); it ran at 200 Gb/sec (4X HDR) when the job began [fault]"));
  EXPECT_THAT(crash_after("put 1 state '2: INIT'"),
              ElementsAre("mlx5_0 port 1 is INIT (LinkUp); it was ACTIVE when the job began [fault]"));
  EXPECT_THAT(crash_after("put 1 state '4: ACTIVE'"),
              ElementsAre("mlx5_0 port 1 is ACTIVE (LinkUp); it was INIT when the job began"));
  sandbox.run(script("put 1 state '2: INIT'"));
  EXPECT_THAT(crash_after("put 1 state '4: ACTIVE'; put 1 counters/link_downed 5"),
              ElementsAre(EndsWith("it was INIT when the job began, and its link has gone down 4 times [fault]")));
}

TEST_F(InfiniBand, NothingHasChangedIsSaidOnlyIfThatIsKnown) {
  const auto has_no_claim = ElementsAre("the process has mlx5_0 open; mlx5_0 port 1 is ACTIVE");
  EXPECT_THAT(crash_after("open_card; put 2 counters/symbol_error 1"), has_no_claim);
  sandbox.run(script("put 1 counters/link_downed 255"));
  EXPECT_THAT(crash_after("open_card"), has_no_claim);
  sandbox.set("opal_stacktrace_probe_verbs_ignore", "mlx5_0");
  EXPECT_THAT(crash_after("open_card; pull"), ElementsAre("the process has mlx5_0 open"));
}

TEST_F(InfiniBand, PortThatWasAlwaysDownIsBlamedOnlyIfThereIsNoOther) {
  sandbox.run(script("put 2 counters/link_downed 3"));
  EXPECT_THAT(crash_after("open_card"), ElementsAre("the process has mlx5_0 open; mlx5_0 port 1 is ACTIVE; nothing has "
                                                    "changed since the job began"));
  sandbox.run(script("pull"));
  EXPECT_THAT(crash_after("true"), IsEmpty());
  EXPECT_THAT(crash_after("open_card"),
              Contains("mlx5_0 port 1 is DOWN (Polling), and was not active when the job began [fault]"));
}

TEST_F(InfiniBand, ChildOfAScriptHasItsBaseline) {
  const Outcome outcome =
      sandbox.run(Words{"rankstack", "run"} + script("await_baseline; pull; sh -c 'kill -SEGV $$'; true"));
  EXPECT_THAT(lines_of("verbs", outcome.err), ElementsAre(HasSubstr("it was ACTIVE when the job began")));
}

TEST_F(InfiniBand, HealthyProgramHasNoChildAndNoDescriptorOfIt) {
  const Words look =
      script("ls /proc/$$/fd >fds; cat fds; read -r children </proc/$$/task/$$/children; echo $children");
  EXPECT_EQ(sandbox.run(Words{"rankstack", "run"} + look).out, sandbox.run(look).out);
  EXPECT_EQ(sandbox.run(script("await_no_holder")).exit_code(), 0);
}

TEST_F(InfiniBand, RecordKeepsTheWholeStateThoughNothingIsSaid) {
  sandbox.set("opal_stacktrace_output", "file");
  crash_after("put 2 counters/symbol_error 9");
  EXPECT_THAT(lines_of("verbs", only_report(sandbox)), IsEmpty());
  const auto facts = only_record(sandbox)["probes"]["verbs"]["facts"];
  EXPECT_EQ(facts["mlx5_0/1/lid"], "0x12");
  EXPECT_EQ(facts["mlx5_0/2/errors/symbol_error"], 9);
  EXPECT_EQ(facts["before/mlx5_0/2/errors/symbol_error"], 0);
}

TEST_F(InfiniBand, DriverThatHangsCostsOnlyItsSection) {
  const fs::path state = sandbox.root / "sys/class/infiniband/mlx5_0/ports/1/state";
  fs::remove(state);
  mkfifo(state.c_str(), 0600);
  sandbox.set("opal_stacktrace_probe", "verbs,system");
  sandbox.set("opal_stacktrace_probe_system_threshold", "0");
  EXPECT_EQ(sandbox.run({"rankstack", "run", "echo", "healthy"}).out, "healthy\n");
  EXPECT_THAT(
      sandbox.run({"rankstack", "run", "sh", "-c", "kill -SEGV $$"}).err,
      AllOf(HasSubstr("] verbs: the probe did not finish in time\n"), HasSubstr("] system: "), HasSubstr("] [ 0] ")));
  const Outcome check = sandbox.run({"rankstack", "probe", "--mca", "opal_stacktrace_timeout", "2"});
  EXPECT_THAT(check.out, AllOf(HasSubstr("verbs: the probe did not finish in time [fault]\n"), HasSubstr("system: ")));
  EXPECT_EQ(check.exit_code(), 1);
}

TEST_F(InfiniBand, HealthCheckSparesASparePort) {
  const Outcome well = check_after("put 1 counters/symbol_error 5");
  EXPECT_EQ(well.exit_code(), 0) << well;
  EXPECT_THAT(lines_of("verbs", well.out),
              testing::IsSupersetOf({"mlx5_0 port 1 is ACTIVE (LinkUp), InfiniBand, 200 Gb/sec (4X HDR), LID 0x12",
                                     "mlx5_0 port 1 has counted symbol_error 5",
                                     "mlx5_0 port 2 is DOWN (Polling), InfiniBand, LID 0xffff"}));
  EXPECT_EQ(check_after("put 2 counters/link_downed 1").exit_code(), 1);
  const auto json = nlohmann::json::parse(sandbox.run({"rankstack", "probe", "--format", "JSON"}).out);
  EXPECT_EQ(json["fault"], true);
  EXPECT_THAT(json["probes"]["verbs"]["faults"].get<Words>(), ElementsAre(StartsWith("mlx5_0 port 2 is DOWN")));
}

TEST_F(InfiniBand, PortsToIgnoreAreReadAsPeopleWriteThem) {
  sandbox.run(script("put 2 counters/link_downed 1"));
  const std::map<std::string, int> statuses{{"mlx5_0:2", 0},        {" hfi1_0 , MLX5_0/2 ", 0},
                                            {"mlx5_0 port 2", 0},   {"mlx5_0", 0},
                                            {"mlx5_0,mlx5_1:1", 0}, {"mlx5_0:1,2", 0},
                                            {"mlx5_1:2", 1},        {"mlx5_00", 1},
                                            {"mlx5_0:3,mlx5_1", 1}, {"mlx5_0:1", 1}};
  for (const auto& [list, status] : statuses) {
    sandbox.set("opal_stacktrace_probe_verbs_ignore", list);
    EXPECT_EQ(sandbox.run({"rankstack", "probe"}).exit_code(), status) << list;
  }
}

TEST_F(InfiniBand, SlurmScriptDrainsTheNodeOnlyAtAFault) {
  // A fake, which only shows how it was called.
  write_file(sandbox.work / "scontrol", "#!/bin/sh\necho \"$@\"\n");
  fs::permissions(sandbox.work / "scontrol", fs::perms::owner_all);
  sandbox.environment["SLURMD_NODENAME"] = "n17";
  const std::string call = fmt::format("PATH=.:$PATH {}", (source_folder() / "contrib/slurm/health-check").native());
  EXPECT_EQ(sandbox.run(script(call)).out, "");
  const Outcome faulty = sandbox.run(script("put 2 counters/link_downed 1; " + call));
  EXPECT_THAT(faulty.out, StartsWith("update NodeName=n17 State=DRAIN Reason=rankstack: verbs: mlx5_0 port 2 is DOWN"));
  EXPECT_EQ(faulty.exit_code(), 1);
  sandbox.run({"ln", "-s", "/bin/false", "rankstack"});
  EXPECT_THAT(sandbox.run(script(call)).out, EndsWith("the check could not be run\n"));
}

TEST_F(InfiniBand, NoDeviceIsNamedOnlyToWhatFailedInsideAUserOfVerbs) {
  fs::remove_all(sandbox.root / "sys/class/infiniband");
  const std::string library = build("verbs_user.c", Mpi::none, {"-DLIBRARY", "-shared", "-fPIC", "-libverbs"});
  const std::string program =
      build("verbs_user.c", Mpi::none, {"-DPROGRAM", library, "-Wl,--no-as-needed", "-libverbs"});
  const auto lines = [&](const std::string& how) {
    const Outcome outcome = sandbox.run({"rankstack", "run", program, how});
    EXPECT_EQ(count_reports(outcome.err), 1) << outcome;
    return lines_of("verbs", outcome.err);
  };
  EXPECT_THAT(lines("opens"), ElementsAre("no RDMA device on this node"));
  EXPECT_THAT(lines("crashes"), IsEmpty());
  EXPECT_THAT(lines("calls_back"), IsEmpty());
}

TEST(Verbs, CephsCrashSaysThatThereIsNoDevice) {
  SKIP_WITHOUT("../lib/python3/dist-packages/rados.cpython-311-x86_64-linux-gnu.so");
  if (fs::exists("/sys/class/infiniband")) GTEST_SKIP() << "this machine has RDMA";
  Sandbox sandbox;
  const Outcome outcome = sandbox.run(
      {"rankstack", "run", "python3", "-c",
       "import rados; rados.Rados(conf={'mon_host': '127.0.0.1', 'ms_type': 'async+rdma'}).connect(timeout=5)"});
  EXPECT_THAT(lines_of("verbs", outcome.err), ElementsAre(HasSubstr("no RDMA device"))) << outcome;
}

TEST(Probes, AreUnavailableWithoutTheirLibraries) {
  Sandbox sandbox;
  // The loader stops at a file that is no library.
  for (const char* name : {"libibverbs.so.1", "libhwloc.so.15"}) write_file(sandbox.home / name, "");
  sandbox.environment["LD_LIBRARY_PATH"] = sandbox.home;
  EXPECT_THAT(sandbox.run({"rankstack", "info", "--parsable"}).out,
              AllOf(ContainsRegex("verbs:status:unavailable: [^\n]*libibverbs.so.1"),
                    ContainsRegex("hwloc:status:unavailable: [^\n]*libhwloc.so.15")));
  const Outcome check = sandbox.run({"rankstack", "probe"});
  EXPECT_EQ(check.exit_code(), 0);
  EXPECT_THAT(lines_of("verbs", check.out), ElementsAre(StartsWith("unavailable: ")));
  EXPECT_THAT(sandbox.run({"rankstack", "run", "sh", "-c", "kill -SEGV $$"}).err,
              AllOf(HasSubstr("End of error message"), Not(HasSubstr("verbs")), Not(HasSubstr("hwloc"))));
}

TEST(Probes, OneFromOutsideCanFindAFault) {
  Sandbox sandbox;
  sandbox.set("opal_stacktrace_component_path", unruly_component("probe"));
  sandbox.set("opal_stacktrace_probe_unruly_does", "find_fault");
  const Outcome check = sandbox.run({"rankstack", "probe"});
  EXPECT_EQ(check.exit_code(), 1);
  EXPECT_THAT(lines_of("unruly", check.out), ElementsAre("found\\x1b[1m [fault]"));
  write_file(sandbox.work / "log", sandbox.run({"rankstack", "run", "sh", "-c", "kill -SEGV $$"}).err);
  EXPECT_THAT(sandbox.run({"rankstack", "report", "log"}).out, ContainsRegex("\nFault on [^:]*: unruly: found"));
}

TEST(Probes, HoldNoStreamOfTheJob) {
  Sandbox sandbox;
  sandbox.set("opal_stacktrace_component_path", unruly_component("probe"));
  sandbox.set("opal_stacktrace_probe_unruly_does", "list_streams");
  // Its one pipe is that for its findings.
  for (const char* command : {"rankstack probe", "rankstack run sh -c 'kill -SEGV $$'"}) {
    const Outcome outcome = sandbox.run({"sh", "-c", fmt::format("{} 2>&1 | cat", command)});
    EXPECT_THAT(lines_of("unruly", outcome.out), ElementsAre("stream")) << outcome;
  }
}

class InfiniBandJob : public WayTest {
 protected:
  InfiniBandJob() { use_made_up_fabric(sandbox); }

  std::string job(int ranks, const std::string& how) {
    const Words program{build("endings.c", GetParam().mpi), how, "0"};
    return fmt::format("{}", fmt::join(GetParam().prepare(sandbox, ranks, program), " "));
  }
};

TEST_P(InfiniBandJob, HasOneBaselineWhichASnapshotAndTheLastReportUse) {
  // Without its delay, mpirun is gone before the summary comes.
  sandbox.environment.erase("OMPI_MCA_odls_base_sigkill_timeout");
  const Outcome outcome = sandbox.run(script(job(3, "sleep") + R"( >log 2>&1 & launcher=$!
    await_ranks 3; await_baseline; holders
    pull; rankstack snapshot $launcher >snapshot
    kill -KILL $(cat ready.1); wait
    await_no_holder)"));
  EXPECT_EQ(outcome.out, "1\n");
  const auto has_fault =
      ContainsRegex("^Verdict: [^\n]*\nFault on [^ ]* \\(ranks 0-2\\): verbs: mlx5_0 port 1 is DOWN");
  EXPECT_THAT(read_file(sandbox.work / "snapshot"), AllOf(has_fault, HasSubstr(": 3 ranks")));
  EXPECT_THAT(sandbox.run({"rankstack", "report", "log"}).out, AllOf(has_fault, StartsWith("Verdict: lost")));
}

INSTANTIATE_TEST_SUITE_P(, InfiniBandJob, testing::Values(plugin_4, plugin_5, both_4, run_mpich),
                         testing::PrintToStringParamName());

using InfiniBandCluster = InfiniBandJob;

TEST_P(InfiniBandCluster, FaultyNodeIsNamedThoughARankElsewhereFailed) {
  if (getuid() != 0) GTEST_SKIP() << "namespaces need root";
  for (const char* host : {"near", "far"}) make_up_sysfs(sandbox.root / host);
  use_the_network(sandbox);
  write_file(sandbox.work / "rank", fmt::format("export SYSFS_PATH={}/$(hostname); exec rankstack run {} sleep 0",
                                                sandbox.root.native(), build("endings.c", GetParam().mpi)));
  sandbox.run(Words{source_folder() / "test/support/two-hosts"} +
              script(fmt::format(R"(
    {} --bind-to none --mca plm_rsh_agent $REMOTE_SHELL -host near:2,far:2 sh rank &
    await_ranks 4; await_baseline 2
    SYSFS_PATH=../far pull; kill -SEGV $(cat ready.0); wait)",
                                 tool_of(GetParam().mpi, "mpirun"))));

  EXPECT_THAT(sandbox.run({"rankstack", "report"}).out,
              ContainsRegex("^Verdict: crash. Rank 0 on near [^\n]* There is a fault on far.\n"
                            "Fault on far \\(ranks 2-3\\): verbs: mlx5_0 port 1 is DOWN"));
  const auto view = nlohmann::json::parse(sandbox.run({"rankstack", "report", "--format", "json"}).out);
  EXPECT_EQ(view["verdict"]["ranks"].dump() + view["verdict"]["faulty_nodes"].dump(), R"([0]["far"])");
}

INSTANTIATE_TEST_SUITE_P(, InfiniBandCluster, testing::Values(run_4), testing::PrintToStringParamName());

}  // namespace
}  // namespace rankstack::test
