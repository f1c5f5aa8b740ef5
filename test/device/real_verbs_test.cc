// The verbs probe on a real kernel device: Soft-RoCE in a QEMU guest. Starting one takes a while, so each test goes
// through several states.
#include "test/support/probes.h"

namespace rankstack::test {
namespace {

using testing::EndsWith;
using testing::StartsWith;

// `note NAME COMMAND...` keeps the output and the status. rxe0 is on the interface `card`, whose cable is `cable`.
constexpr const char* guest_functions = R"(
  note() { name=$1; shift; "$@" >$name 2>&1; echo "status $?" >>$name; }
  load_verbs() { load_module ib_core ib_uverbs udp_tunnel ip6_udp_tunnel rdma_rxe; }
  add_card() { ip link add $2 up type veth peer name $3; rdma link add $1 type rxe netdev $2; }
  await() { until grep -q $1 /sys/class/infiniband/rxe0/ports/1/state; do sleep 0.02; done; }
  plug() { ip link set cable up; await ACTIVE; }
  pull() { ip link set cable down; await DOWN; }
  connect_card() { add_card rxe0 card cable; ip address add 192.0.2.1/24 dev card; plug; }
  as_nobody() { setpriv --reuid=65534 --regid=65534 --clear-groups "$@"; }
  export -f await plug pull
  ulimit -l unlimited
)";

class RealVerbs : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_WITHOUT("qemu-system-x86_64");
    SKIP_WITHOUT("ibv_rc_pingpong");
    const char* guest = getenv("RANKSTACK_TEST_GUEST");
    if (guest == nullptr) GTEST_SKIP() << "RANKSTACK_TEST_GUEST does not name a folder from test/support/make-guest";
    sandbox.environment["RANKSTACK_TEST_GUEST"] = guest;
    mark_holders(sandbox);
    sandbox.patience = std::chrono::minutes(10);
    // Lines cost much time in an emulator, and are not what is tested.
    sandbox.set("opal_stacktrace_debug_path", sandbox.home);
    sandbox.set("opal_stacktrace_probe", "verbs");
    sandbox.environment["user"] = build("verbs_user.c", Mpi::none, {"-O1", "-libverbs"});
  }

  void run_in_guest(const std::string& script) {
    const Outcome outcome = sandbox.run({source_folder() / "test/support/in-guest", sandbox.root, "bash", "-c",
                                         baseline_functions + (guest_functions + script)});
    ASSERT_EQ(outcome.exit_code(), 0) << outcome;
  }

  std::string noted(const std::string& name) const { return read_file(sandbox.work / name); }
  Words said(const std::string& name) const { return lines_of("verbs", noted(name)); }

  Sandbox sandbox;
};

TEST_F(RealVerbs, HealthCheckAndCrashTellEachStateApart) {
  run_in_guest(R"(
    look() { note $1 "${@:2}" rankstack probe; note $1.crash "${@:2}" rankstack run $user opens; }
    look no_support
    load_verbs; look no_device
    add_card rxe1 spare socket; look only_spare
    connect_card; look up
    note json rankstack probe --format json
    chmod 600 /dev/infiniband/*; look forbidden as_nobody; chmod 666 /dev/infiniband/*
    note limited as_nobody prlimit --memlock=65536 rankstack run $user registers
    ip link set card down; note disabled rankstack probe
    ip link set card up; await ACTIVE; pull; note unplugged rankstack probe
    ip link set socket up; note other_is_up rankstack probe
    note ignored rankstack probe --mca opal_stacktrace_probe_verbs_ignore rxe0:1
    plug; note flapped rankstack probe)");

  const auto well = EndsWith("status 0\n");
  const auto faulty = EndsWith("status 1\n");
  for (const auto& [name, words] : std::map<std::string, std::string>{{"no_support", "no kernel support for verbs"},
                                                                      {"no_device", "no RDMA device on this node"}}) {
    EXPECT_THAT(noted(name), well);
    EXPECT_THAT(said(name), ElementsAre(StartsWith(words)));
    EXPECT_THAT(said(name + ".crash"), ElementsAre(StartsWith(words)));
  }
  EXPECT_THAT(noted("only_spare"), AllOf(HasSubstr("verbs: the node has no active port [fault]\n"), faulty));
  EXPECT_THAT(said("only_spare.crash"),
              ElementsAre(StartsWith("the node has no active port"), StartsWith("rxe1 port 1 is DOWN (Polling)")));

  EXPECT_THAT(noted("up"), well);
  EXPECT_THAT(said("up"), Contains(MatchesRegex("rxe0 port 1 is ACTIVE \\(LinkUp\\), Ethernet on card, "
                                                "[0-9.]+ Gb/sec [^,]*, MTU 1024, GID fe80:[0-9a-f:]+")));
  EXPECT_THAT(said("up.crash"), ElementsAre("the process has rxe0 open; rxe0 port 1 is ACTIVE; nothing has changed "
                                            "since the job began"));
  const std::string json = noted("json");
  const auto facts = nlohmann::json::parse(json.substr(0, json.find('\n')))["probes"]["verbs"]["facts"];
  EXPECT_EQ(facts["rxe0/1/mtu"], 1024);
  EXPECT_EQ(facts["rxe1/1/state"], "DOWN");
  EXPECT_EQ(facts["rxe0/1/errors/retry_exceeded_err"], 0);
  EXPECT_FALSE(facts.contains("rxe0/1/errors/sent_pkts") || facts.contains("rxe0/1/errors/ack_deferred")) << facts;

  EXPECT_THAT(noted("forbidden"), AllOf(HasSubstr("no permission to open rxe0 (/dev/infiniband/uverbs1)"), well));
  EXPECT_THAT(said("forbidden.crash"), Contains(StartsWith("no permission to open rxe0")));
  EXPECT_THAT(said("limited"), Contains("the locked-memory limit of 64.0 KiB (ulimit -l) is too low for RDMA"));

  EXPECT_THAT(noted("disabled"), AllOf(HasSubstr("rxe0 port 1 is DOWN (Disabled)"), faulty));
  EXPECT_THAT(noted("unplugged"), AllOf(HasSubstr("rxe0 port 1 is DOWN (Polling)"), faulty));
  EXPECT_THAT(noted("other_is_up"), AllOf(HasSubstr(": 1 fault\n"), HasSubstr("it once had a link [fault]"), faulty));
  EXPECT_THAT(noted("ignored"), well);
  EXPECT_THAT(noted("flapped"), AllOf(ContainsRegex("rxe0 port 1 has counted link_downed [1-9]"), well));
}

TEST_F(RealVerbs, ReportSaysWhatChangedDuringTheJob) {
  run_in_guest(R"(
    load_verbs; add_card rxe1 spare socket; connect_card
    after() { await_no_holder; note $1 rankstack run bash -c "await_baseline; $2; kill -SEGV \$\$"; }
    after unchanged 'ls -l /proc/[0-9]*/fd >descriptors'
    after flapped 'pull; plug; pull; plug'
    after disabled 'ip link set card down'; ip link set card up; await ACTIVE
    await_no_holder; note error_12 rankstack run bash -c 'await_baseline; exec $user sends'

    await_no_holder; ibv_rc_pingpong -d rxe0 -g 1 -e -n 1000000000 >server & server=$!
    until ss -Hltn | grep -q 18515; do sleep 0.02; done
    rankstack run ibv_rc_pingpong -d rxe0 -g 1 -e -n 1000000000 127.0.0.1 >pingpong 2>&1 & client=$!
    await_baseline
    until [ $(rdma resource show qp | grep -c 'RC state RTS') = 2 ]; do sleep 0.02; done
    kill -STOP $server
    pull; kill -SEGV $client; wait $client; kill -KILL $server; wait; plug

    after removed 'rdma link delete rxe0'
    await_no_holder)");

  EXPECT_THAT(noted("unchanged"), AllOf(HasSubstr("End of error message"), Not(HasSubstr("verbs"))));
  EXPECT_THAT(noted("descriptors"), AllOf(HasSubstr("pidfd"), Not(HasSubstr("infiniband"))));
  EXPECT_THAT(said("flapped"),
              ElementsAre("rxe0 port 1 flapped: its link went down 2 times since the job began, and it "
                          "is ACTIVE again [fault]"));
  EXPECT_THAT(said("disabled"),
              ElementsAre("rxe0 port 1 is DOWN (Disabled); it was ACTIVE when the job began [fault]"));
  EXPECT_THAT(said("removed"), ElementsAre("rxe0 port 1 is gone; it was ACTIVE when the job began [fault]"));

  const std::string sent = noted("error_12");
  ASSERT_THAT(sent, StartsWith("error 12 on queue pair "));
  const std::string pair = sent.substr(sent.find("queue pair"), sent.find('\n') - sent.find("queue pair"));
  EXPECT_THAT(said("error_12"),
              ElementsAre(MatchesRegex("error counters of rxe0 port 1 rose .*retry_exceeded_err by 1"),
                          "the process has rxe0 open; rxe0 port 1 is ACTIVE", pair + " on rxe0 is in an error state"));

  EXPECT_THAT(said("pingpong"),
              testing::IsSupersetOf({"rxe0 port 1 is DOWN (Polling); it was ACTIVE when the job began [fault]",
                                     "the process has rxe0 open; the node has no active port"}));
  EXPECT_THAT(noted("pingpong"), Not(HasSubstr("rxe1")));
  EXPECT_THAT(sandbox.run({"rankstack", "report", "pingpong"}).out,
              ContainsRegex("^Verdict: crash[^\n]* There is a fault on [^\n]*\nFault on [^\n]*rxe0 port 1 is DOWN"));
}

}  // namespace
}  // namespace rankstack::test
