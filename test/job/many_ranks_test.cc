// Ranks of one node that crash together share one reporter.
#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <set>

#include "test/support/jobs.h"
#include "test/support/open_counter.h"
#include "test/support/reports.h"
#include "util/safe/io.h"

namespace rankstack::test {
namespace {

using ManyRanks = WayTest;

TEST_P(ManyRanks, EachGetsItsWholeFileAndTheRecordHoldsEachStackOnce) {
  sandbox.set("opal_stacktrace_output", "file");
  const Outcome outcome = run_job(64, "all_ranks.c", {"40"});
  EXPECT_TRUE(GetParam().died_of(SIGSEGV, outcome)) << outcome;

  std::set<int> ranks;
  for (const std::string& name : report_files(sandbox.work)) {
    const int rank = std::stoi(name.substr(name.find('.') + 1));
    ranks.insert(rank);
    EXPECT_THAT(read_file(sandbox.work / name), AllOf(HasSubstr(fmt::format("Rank: {} of 64", rank)),
                                                      HasSubstr(line_of("all_ranks.c", rank == 40 ? "odd" : "common")),
                                                      testing::EndsWith("*** End of error message ***\n")));
  }
  EXPECT_THAT(ranks, SizeIs(64));
  ASSERT_THAT(sandbox.files(), SizeIs(65));

  const auto record = nlohmann::json::parse(read_file(sandbox.work / sandbox.files()[0]));
  std::set<int> failed_stacks;
  for (const auto& process : record["processes"]) failed_stacks.insert(process["threads"][0]["stack"].get<int>());
  EXPECT_THAT(record["processes"], SizeIs(64));
  EXPECT_THAT(failed_stacks, SizeIs(2));
}

TEST_P(ManyRanks, StreamGetsEachDistinctStackOnceWithItsRanks) {
  const Outcome outcome = run_job(33, "all_ranks.c", {"5"});
  EXPECT_EQ(count_reports(outcome.err), 2) << outcome;
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("] Ranks 0-4,6-32 on this node failed with this stack"), HasSubstr("] Rank: 5 of 33")));
}

TEST_P(ManyRanks, CorePolicyLeavesAsManyCoresAsItSays) {
  if (const std::string why = why_no_cores(); !why.empty()) GTEST_SKIP() << why;
  const std::string program = build("all_ranks.c", GetParam().mpi);
  sandbox.before_exec = allow_cores;
  // mpirun gets back its usual pause before it kills the other ranks.
  sandbox.environment.erase("OMPI_MCA_odls_base_sigkill_timeout");
  // Each rank has a folder of its own, since the cores may all have one name.
  const Words in_own_folder{"sh", "-c", R"(cd $(mktemp -d rank-XXXXXX) && exec "$0" 5)", program};
  for (const auto& [policy, expected] : std::map<std::string, size_t>{{"distinct", 2}, {"none", 0}}) {
    sandbox.set("opal_stacktrace_core", policy);
    const Outcome outcome = sandbox.run(GetParam().prepare(sandbox, 33, in_own_folder));
    EXPECT_TRUE(GetParam().died_of(SIGSEGV, outcome)) << outcome;
    const std::string cores = sandbox.run({"find", "-name", "core*", "-size", "+0", "-print", "-delete"}).out;
    EXPECT_EQ(count(cores, "\n"), expected) << cores;
  }
}

INSTANTIATE_TEST_SUITE_P(, ManyRanks, testing::Values(plugin_4, plugin_5, run_mpich),
                         testing::PrintToStringParamName());

TEST(SharedReporter, ReadsEachModulesDebugInformationOnce) {
  SKIP_WITHOUT(Mpi::openmpi4);
  Sandbox sandbox;
  const std::string program = build("all_ranks.c", Mpi::openmpi4);
  const std::string script =
      "objcopy --only-keep-debug \"$0\" program.debug && objcopy -g --add-gnu-debuglink=program.debug \"$0\" program";
  ASSERT_EQ(sandbox.run({"sh", "-c", script, program}).exit_code(), 0);
  const auto count_opens = [&](int ranks) {
    const OpenCounter opens(sandbox.work / "program.debug");
    EXPECT_THAT(sandbox.run(plugin_4.prepare(sandbox, ranks, {"./program"})).err,
                HasSubstr(line_of("all_ranks.c", "common")));
    return opens.count();
  };
  const int for_one_rank = count_opens(1);
  EXPECT_GT(for_one_rank, 0);
  EXPECT_EQ(count_opens(32), for_one_rank);
}

// This needs two users, and puts the rank's variables in the environment by hand.
class OtherUser : public testing::Test {
 protected:
  void SetUp() override {
    if (getuid() != 0) GTEST_SKIP() << "acting as a second user needs root";
    sandbox.environment.insert({{"PMIX_RANK", "0"}, {"PMIX_NAMESPACE", job}});
    sandbox.set("opal_stacktrace_component_path", unruly_component("probe"));
    sandbox.set("opal_stacktrace_probe_unruly_does", "hang");
  }

  int start_crash() { return sandbox.start({"rankstack", "run", build("one_rank.cc"), "0"}); }

  // The socket of a reporter that is held up by its probe.
  void learn_address() {
    ASSERT_TRUE(eventually([&] { return fs::exists(sandbox.work / "hanging"); }));
    const std::string sockets = read_file("/proc/net/unix");
    const size_t end = sockets.find("." + job) + 1 + job.size();
    const size_t start = sockets.rfind('@', end) + 1;
    address_size = offsetof(sockaddr_un, sun_path) + 1 + sockets.copy(address.sun_path + 1, end - start, start);
  }

  // A socket belongs to whoever connects it or listens on it.
  safe::ScopedFd socket_of_nobody(bool listens) {
    safe::ScopedFd fd(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
    const auto* name = reinterpret_cast<const sockaddr*>(&address);
    EXPECT_EQ(seteuid(65534), 0);
    EXPECT_EQ(
        listens ? bind(fd.get(), name, address_size) | listen(fd.get(), 8) : connect(fd.get(), name, address_size), 0);
    EXPECT_EQ(seteuid(0), 0);
    return fd;
  }

  Sandbox sandbox;
  std::string job = sandbox.root.filename();
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  socklen_t address_size = 0;
};

TEST_F(OtherUser, GetsNothingFromTheReporterOrFromARank) {
  const int first = start_crash();
  learn_address();
  char byte = 0;
  const safe::ScopedFd caller = socket_of_nobody(false);
  EXPECT_EQ(count_reports(sandbox.wait(first).err), 1);
  EXPECT_LE(read(caller.get(), &byte, 1), 0);

  const safe::ScopedFd squatter = socket_of_nobody(true);
  EXPECT_THAT(sandbox.wait(start_crash()).err, HasSubstr(line_of("one_rank.cc", "fault")));
  const safe::ScopedFd connection(accept(squatter.get(), nullptr, nullptr));
  ASSERT_TRUE(connection);
  EXPECT_EQ(read(connection.get(), &byte, 1), 0);
}

}  // namespace
}  // namespace rankstack::test
