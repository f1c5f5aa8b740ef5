// The hwloc probe on this machine, and on synthetic topologies whose first two processors are this machine's.
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include "test/support/probes.h"

namespace rankstack::test {
namespace {

// MADE UP: two packages with one processor each. The second has an InfiniBand card, a GPU and the console's chip.
constexpr const char* two_packages = R"(<?xml version="1.0" encoding="UTF-8"?>
<topology version="2.0">
<object type="Machine" cpuset="0x3" complete_cpuset="0x3" nodeset="0x3" complete_nodeset="0x3">
 <object type="Package" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1">
  <object type="NUMANode" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
  <object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
 </object>
 <object type="Package" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2">
  <object type="NUMANode" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2"/>
  <object type="PU" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2"/>
  <object type="PCIDev" pci_busid="0000:81:00.0" pci_type="0207 [15b3:101b] [15b3:0007] 00">
   <object type="OSDev" name="mlx5_0" osdev_type="3"/>
  </object>
  <object type="PCIDev" pci_busid="0000:c1:00.0" pci_type="0302 [10de:2330] [10de:16c1] a1"/>
  <object type="PCIDev" pci_busid="0000:c2:00.0" pci_type="0300 [1a03:2000] [1a03:2000] 41"/>
 </object>
</object>
</topology>
)";

class Hwloc : public testing::Test {
 protected:
  void SetUp() override {
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    if (!CPU_ISSET(0, &allowed) || !CPU_ISSET(1, &allowed)) GTEST_SKIP() << "it needs processors 0 and 1";
    sandbox.set("opal_stacktrace_probe", "hwloc");
    sandbox.set("opal_stacktrace_probe_hwloc_patience", "2500");
  }

  // `cpus` is a word of the shell, in which $rank is set. Only the ranks get `variable`, since mpirun has an hwloc too.
  Words crash_of_two_ranks(const std::string& cpus, const std::string& variable = "A=") {
    const std::string rank = fmt::format("rank=$PMI_RANK; exec env '{}' taskset -c {} rankstack run {} crash 0",
                                         variable, cpus, build("endings.c", Mpi::mpich));
    outcome = sandbox.run(Way{Mpi::mpich}.prepare(sandbox, 2, {"sh", "-c", rank}));
    return lines_of("hwloc", outcome.err);
  }

  void use_two_packages() {
    write_file(sandbox.environment["HWLOC_XMLFILE"] = sandbox.root / "topology.xml", two_packages);
    const fs::path sys = sandbox.environment["SYSFS_PATH"] = sandbox.root / "sys";
    write_file(sys / "class/infiniband_verbs/uverbs0/ibdev", "mlx5_0\n");
    fs::create_directories(sys / "class/drm/renderD128");
    fs::create_symlink("../../../0000:c1:00.0", sys / "class/drm/renderD128/device");
  }

  // Plain files stand for those of the devices.
  Words crash_with(const std::string& cpus, const std::string& device, const Words& wrapper = {}) {
    write_file(sandbox.work / "dev" / device, "");
    outcome = sandbox.run(wrapper + Words{"taskset", "-c", cpus, "rankstack", "run", "sh", "-c",
                                          fmt::format("exec 7<dev/{}; kill -SEGV $$", device)});
    EXPECT_EQ(outcome.signal(), SIGSEGV) << outcome;
    return lines_of("hwloc", outcome.err);
  }

  Sandbox sandbox;
  Outcome outcome;
};

TEST_F(Hwloc, CountsThisMachineAsHwlocDoes) {
  SKIP_WITHOUT("hwloc-calc");
  const auto facts = nlohmann::json::parse(
      sandbox.run({"taskset", "-c", "1", "rankstack", "probe", "--format", "json"}).out)["probes"]["hwloc"]["facts"];
  const auto calculate = [&](const Words& question) {
    return sandbox.run(Words{"hwloc-calc", "--disallowed"} + question).out;
  };
  EXPECT_EQ(facts["cores"].dump() + '\n', calculate({"--number-of", "core", "all"}));
  EXPECT_EQ(facts["cpus"].dump() + '\n', calculate({"--number-of", "pu", "all"}));
  EXPECT_EQ(facts["process/cores"].get<std::string>() + '\n',
            calculate({"--physical-input", "--intersect", "core", "pu:1"}));
}

TEST_F(Hwloc, NamesRanksThatAreBoundToOneCoreOfThisMachine) {
  SKIP_WITHOUT(Mpi::mpich);
  EXPECT_THAT(crash_of_two_ranks("0"), ElementsAre("2 ranks share core 0 (ranks 0-1)")) << outcome;
  write_file(sandbox.work / "log", outcome.err);
  EXPECT_THAT(sandbox.run({"rankstack", "report", "log"}).out,
              AllOf(ContainsRegex("\nProbes\n  [^ ]+ \\(ranks 0-1\\): hwloc: 2 ranks share core 0\n"),
                    Not(HasSubstr("fault on"))));
}

TEST_F(Hwloc, ThreadsOfOneCoreAreSharedAndSeparateCoresAreNot) {
  SKIP_WITHOUT(Mpi::mpich);
  EXPECT_THAT(crash_of_two_ranks("$rank", "HWLOC_SYNTHETIC=core:2 pu:2"),
              ElementsAre("2 ranks share core 0 (ranks 0-1)"));
  EXPECT_THAT(crash_of_two_ranks("$rank", "HWLOC_SYNTHETIC=core:4 pu:1"), IsEmpty());
  EXPECT_THAT(crash_of_two_ranks("0-1", "HWLOC_SYNTHETIC=core:4 pu:1"), IsEmpty());
  EXPECT_THAT(crash_of_two_ranks("0-1", "HWLOC_SYNTHETIC=core:1 pu:2"), IsEmpty()) << "they are not bound";
  EXPECT_EQ(count_reports(outcome.err), 1);
}

TEST_F(Hwloc, RecordHasTheBindingThoughNothingIsSaid) {
  sandbox.environment["HWLOC_SYNTHETIC"] = "package:2 numa:2 core:1 pu:1";
  sandbox.set("opal_stacktrace_output", "file");
  crash_with("1", "null");
  EXPECT_THAT(lines_of("hwloc", only_report(sandbox)), IsEmpty());
  EXPECT_EQ(only_record(sandbox)["processes"][0]["probes"]["hwloc"]["facts"].dump(),
            R"({"cores":"1","cpus":"1","numa_nodes":"1"})");
}

TEST_F(Hwloc, DeviceIsNamedOnlyIfItIsOpenAndOnAnotherPackage) {
  use_two_packages();
  EXPECT_THAT(
      crash_with("0", "infiniband/uverbs0"),
      ElementsAre(
          "bound to NUMA node 0 of package 0, far from its network card: mlx5_0 is on NUMA node 1 of package 1"));
  EXPECT_THAT(crash_with("0", "dri/renderD128"),
              ElementsAre(HasSubstr("far from its GPU: 0000:c1:00.0 is on NUMA node 1")));
  EXPECT_THAT(crash_with("1", "infiniband/uverbs0"), IsEmpty());
  EXPECT_THAT(crash_with("0-1", "infiniband/uverbs0"), IsEmpty());
  EXPECT_THAT(crash_with("0", "null"), IsEmpty());
  EXPECT_THAT(lines_of("hwloc", sandbox.run({"rankstack", "probe"}).out),
              testing::IsSupersetOf({"network card mlx5_0 is on NUMA node 1 of package 1",
                                     "GPU 0000:c1:00.0 is on NUMA node 1 of package 1"}));
  EXPECT_THAT(sandbox.run({"rankstack", "probe"}).out, Not(HasSubstr("c2:00")));
}

TEST_F(Hwloc, NvidiasGpuIsFoundByItsMinorNumber) {
  if (getuid() != 0) GTEST_SKIP() << "namespaces need root";
  use_two_packages();
  // MADE UP, in the form of that driver's.
  write_file(sandbox.root / "driver/nvidia/gpus/0000:c1:00.0/information", "Model: \t\t H100\nDevice Minor: \t 3\n");
  const Words with_driver{"unshare", "--mount", "sh", "-c", "mount --bind ../driver /proc/driver && exec \"$@\"", "sh"};
  EXPECT_THAT(crash_with("0", "nvidia3", with_driver), ElementsAre(HasSubstr("far from its GPU: 0000:c1:00.0")));
  EXPECT_THAT(crash_with("0", "nvidia2", with_driver), IsEmpty());
}

TEST_F(Hwloc, ReportGoesWithoutATopologyThatDoesNotCome) {
  const fs::path never = sandbox.environment["HWLOC_XMLFILE"] = sandbox.root / "never.xml";
  mkfifo(never.c_str(), 0600);
  sandbox.environment.erase("OMPI_MCA_opal_stacktrace_probe_hwloc_patience");
  sandbox.set("opal_stacktrace_output", "file");
  crash_with("1", "null");
  EXPECT_THAT(lines_of("hwloc", only_report(sandbox)), IsEmpty());
  const auto record = only_record(sandbox);
  EXPECT_EQ(record["probes"]["hwloc"]["facts"]["obstacle"], "the topology could not be loaded in time");
  EXPECT_EQ(record["processes"][0]["probes"]["hwloc"]["facts"]["cpus"], "1");
}

}  // namespace
}  // namespace rankstack::test
