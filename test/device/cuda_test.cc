// The cuda probe in a live process, against FAKES of the driver, CUPTI and NVML. The dumps that the fake driver leaves
// are real. `make check-gpu` has the tests with a GPU.
#include "test/support/cuda.h"

#include <elf.h>
#include <unistd.h>

namespace rankstack::test {
namespace {

using testing::EndsWith;
using testing::StartsWith;

std::string at(const std::string& mark) { return "[^ ]*" + line_of("gpu_user.c", mark); }

class FakeGpu : public testing::Test {
 protected:
  FakeGpu() {
    for (const auto& [part, name] : {std::pair("-DCUPTI", "libcupti.so"), std::pair("-DDRIVER", "libcuda.so"),
                                     std::pair("-DNVML", "libnvidia-ml.so.1")}) {
      fs::copy(build("fake_cuda.c", Mpi::none, {part, "-O2", "-shared", "-fPIC"}), sandbox.home / name);
    }
    sandbox.environment["LD_LIBRARY_PATH"] = sandbox.home;
    sandbox.environment["FAKE_DUMP"] = real_dump("illegal_load");
    sandbox.set("opal_stacktrace_probe", "cuda");
  }

  // The driver is found through LD_LIBRARY_PATH.
  static std::string program(Mpi mpi = Mpi::none) {
    const fs::path driver = build("fake_cuda.c", Mpi::none, {"-DDRIVER", "-O2", "-shared", "-fPIC"});
    fs::copy(driver, driver.parent_path() / "libcuda.so", fs::copy_options::skip_existing);
    return build("gpu_user.c", mpi, {"-O2", "-g", "-L" + driver.parent_path().native(), "-lcuda"});
  }

  Words run(const std::string& watch, const std::string& how, const std::string& next = "") {
    sandbox.set("opal_stacktrace_probe_cuda_watch", watch);
    outcome = sandbox.run({"rankstack", "run", program(), how, next});
    return lines_of("cuda", outcome.err);
  }

  Words check(const std::string& trouble, const Words& wrapper = {}) {
    write_file(sandbox.work / trouble, "");
    outcome = sandbox.run(wrapper + Words{"rankstack", "probe"});
    fs::remove(sandbox.work / trouble);
    return lines_of("cuda", outcome.out);
  }

  Sandbox sandbox;
  Outcome outcome;
};

TEST_F(FakeGpu, NothingIsAskedOfTheDriverByDefaultAndTheUsersVariablesStay) {
  const auto variables = [&](const std::string& watch) {
    return sandbox
        .run({"rankstack", "run", "--mca", "opal_stacktrace_probe_cuda_watch", watch, "sh", "-c",
              "env | grep ^CUDA | sort"})
        .out;
  };
  EXPECT_EQ(variables("none"), "");
  EXPECT_THAT(variables("dump"),
              AllOf(HasSubstr("skip_global_memory"), Not(HasSubstr("skip_abort")), Not(HasSubstr("INJECTION"))));
  sandbox.environment["CUDA_ENABLE_COREDUMP_ON_EXCEPTION"] = "1";
  for (const char* watch : {"dump", "launches", "all"})
    EXPECT_EQ(variables(watch), "CUDA_ENABLE_COREDUMP_ON_EXCEPTION=1\n");
  sandbox.environment.erase("CUDA_ENABLE_COREDUMP_ON_EXCEPTION");
  sandbox.environment["CUDA_INJECTION64_PATH"] = "profiler.so";
  EXPECT_THAT(variables("all"), EndsWith("\nCUDA_INJECTION64_PATH=profiler.so\n"));
}

TEST_F(FakeGpu, ProgramWithoutCudaLoadsNothingOfIt) {
  sandbox.set("opal_stacktrace_probe_cuda_watch", "all");
  write_file(sandbox.work / "ecc", "");
  outcome = sandbox.run({"rankstack", "run", "sh", "-c", "cat /proc/$$/maps; kill -SEGV $$"});
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("librankstack.so"), Not(HasSubstr("cupti")), Not(HasSubstr("nvidia"))));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("End of error"), Not(HasSubstr("cuda: "))));
}

TEST_F(FakeGpu, OwnDumpIsReadAndRemoved) {
  EXPECT_THAT(run("dump", "fails"),
              ElementsAre("Warp Illegal Address on GPU 0 (NVIDIA H100 80GB HBM3), kernel illegal_load(int*)",
                          MatchesRegex("  block \\(3,0,0\\) thread \\(37,0,0\\) at [^ ]*faults.cu:16"),
                          StartsWith("  SM 130, warp 1, lane 5")));
  EXPECT_THAT(outcome.err, HasSubstr("] Cause: Warp Illegal Address on GPU 0"));
  EXPECT_TRUE(fs::is_empty(sandbox.root / "tmp") && sandbox.files().empty());

  write_file(sandbox.environment["FAKE_DUMP"] = sandbox.home / "cut", read_file(real_dump("trap")).substr(0, 9999));
  EXPECT_THAT(run("dump", "fails"), ElementsAre("the driver began a GPU core dump, but it is cut short"));
  EXPECT_TRUE(fs::is_empty(sandbox.root / "tmp"));
}

TEST_F(FakeGpu, UsersDumpIsReadAndKeptUnlessItIsAnothers) {
  sandbox.environment["CUDA_ENABLE_COREDUMP_ON_EXCEPTION"] = "1";
  EXPECT_THAT(run("none", "fails"), Contains(StartsWith("Warp Illegal Address")));
  EXPECT_THAT(sandbox.files(), ElementsAre(EndsWith(".nvcudmp")));
  EXPECT_THAT(run("none", "crashes"), IsEmpty());
  // The host threads in it are those of the H100's machine.
  sandbox.environment["CUDA_COREDUMP_FILE"] = "for-all-ranks";
  sandbox.environment["FAKE_DUMP"] = real_dump("illegal");
  const Words lines = run("none", "fails");
  constexpr int its_thread = 729;
  if (outcome.pid != its_thread) {
    EXPECT_THAT(lines, IsEmpty());
  }
}

TEST_F(FakeGpu, RecordHasTheFactsOfEachFaultInADump) {
  // EDITED: the lanes of one warp get another exception.
  std::string dump = read_file(real_dump("many_warps"));
  const auto read = [&](auto value, uint64_t offset) {
    dump.copy(reinterpret_cast<char*>(&value), sizeof value, offset);
    return value;
  };
  constexpr uint32_t table_of_lanes = SHT_LOUSER + 15;
  constexpr uint64_t exception_in_lane = 32;
  Elf64_Shdr lanes{};
  for (uint64_t place = read(Elf64_Ehdr(), 0).e_shoff; lanes.sh_type != table_of_lanes; place += sizeof lanes)
    lanes = read(lanes, place);
  for (uint64_t row = 0; row < lanes.sh_size; row += lanes.sh_entsize)
    dump.at(lanes.sh_offset + row + exception_in_lane) = 6;
  write_file(sandbox.environment["FAKE_DUMP"] = sandbox.home / "two", dump);

  sandbox.set("opal_stacktrace_output", "file");
  run("dump", "fails");
  nlohmann::json facts = only_record(sandbox)["processes"][0]["probes"]["cuda"]["facts"];
  EXPECT_EQ(facts["faults"], 2) << facts;
  EXPECT_THAT((Words{facts["exception"], facts["faults/1/exception"]}),
              testing::UnorderedElementsAre("Warp Misaligned Address", "Warp Illegal Address"));
  EXPECT_EQ(facts["warps"].get<int>() + facts["faults/1/warps"].get<int>(), 16);
}

TEST_F(FakeGpu, DumpAndLaunchesNameTheLaunchThatFaulted) {
  EXPECT_THAT(run("all", "fails"), Contains(MatchesRegex("  launched from step at " + at("bad")))) << outcome;
}

TEST_F(FakeGpu, ProgramThatHandlesTheErrorGetsTheLaunchesSinceTheLastGoodSynchronisation) {
  EXPECT_THAT(run("launches", "fails"),
              ElementsAre("CUDA_ERROR_ILLEGAL_ADDRESS, seen in cuOther; the host stack is only "
                          "where the error was noticed",
                          StartsWith("launched since the last good"),
                          MatchesRegex("  illegal_load\\(int\\*\\), launched from step at " + at("bad")),
                          MatchesRegex("  idle\\(\\), launched from step at " + at("idle") + " \\(2 times\\)")));
  EXPECT_EQ(outcome.exit_code(), 1);
  write_file(sandbox.work / "log", outcome.err);
  EXPECT_THAT(
      view_from(sandbox, {"rankstack", "report", "log"}).summary,
      AllOf(HasSubstr("exited with status 1 in "), EndsWith(": the GPU failed with CUDA_ERROR_ILLEGAL_ADDRESS.")));
  run("launches", "once");
  EXPECT_THAT(outcome.err,
              ContainsRegex("Cause: [^\n]*, after illegal_load\\(int\\*\\), launched from main at " + at("once")));
  EXPECT_THAT(run("launches", "many"), Contains("  earlier ones, which were not kept"));
  EXPECT_THAT(outcome.err, Not(HasSubstr(", after idle")));
}

TEST_F(FakeGpu, BlockingLaunchIsBlamedForItsOwnErrorAndAStubIsNoSite) {
  sandbox.environment["CUDA_LAUNCH_BLOCKING"] = "1";
  run("launches", "streams");
  EXPECT_THAT(outcome.err, HasSubstr("CUDA_ERROR_ILLEGAL_ADDRESS, after a graph, launched from use_streams"));
  run("launches", "stub");
  EXPECT_THAT(outcome.err,
              ContainsRegex("Cause: [^\n]*illegal<int>[^\n]*, launched from launch_through_stub at " + at("stub")));
}

TEST_F(FakeGpu, LaunchWithoutLinesHasItsFunctionOrNothing) {
  sandbox.set("opal_stacktrace_probe_cuda_watch", "launches");
  for (const auto& [option, site] :
       {std::pair("--strip-debug", ", launched from step"), std::pair("--strip-all", "")}) {
    sandbox.run({"strip", option, "-o", "stripped", program()});
    EXPECT_THAT(lines_of("cuda", sandbox.run({"rankstack", "run", "./stripped", "fails"}).err),
                Contains(std::string("  illegal_load(int*)") + site));
  }
}

TEST_F(FakeGpu, EachStreamIsSynchronisedAloneAndACaptureLaunchesNothing) {
  const Words lines = run("launches", "streams");
  ASSERT_THAT(lines, SizeIs(6)) << outcome;
  EXPECT_THAT(Words(lines.begin() + 2, lines.end()),
              ElementsAre(StartsWith("  other_threads()"), StartsWith("  goes_on()"), StartsWith("  beside()"),
                          MatchesRegex("  a graph, launched from use_streams at " + at("graph"))));
}

TEST_F(FakeGpu, ProgramThatEndsWellOrWhoseGpuIsWellGetsNoWordOfIt) {
  for (const auto& [how, status] : {std::pair("works", 0), std::pair("recovers", 0), std::pair("gives_up", 3)}) {
    run("launches", how);
    EXPECT_EQ(outcome.exit_code(), status);
    EXPECT_EQ(outcome.err, "");
  }
  EXPECT_THAT(run("launches", "crashes"), IsEmpty());
}

TEST_F(FakeGpu, ErrorIsForgottenOnceTheProgramHasRecovered) {
  EXPECT_THAT(run("launches", "resets", "launch abort"), IsEmpty());
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("End of error"), Not(HasSubstr("GPU"))));
  run("launches", "resets", "launch exit");
  EXPECT_EQ(outcome.exit_code(), 3);
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(run("launches", "resets", "launch fault"),
              ElementsAre(EndsWith("where the error was noticed"), StartsWith("launched since"),
                          StartsWith("  after()"), StartsWith("  illegal_again()")));
  run("launches", "resets", "fault");
  EXPECT_THAT(outcome.err,
              ContainsRegex("Cause: [^\n]*, after illegal_again\\(\\), launched from go_on at " + at("again")));
}

TEST_F(FakeGpu, ErrorBeforeAResetIsToldButNotBlamed) {
  sandbox.environment["FAKE_RESET_IS_USELESS"] = "1";
  for (const char* next : {"exit", "abort", "launch"}) {
    EXPECT_THAT(run("launches", "resets", next),
                AllOf(Contains(EndsWith("the program then reset the GPU")), Contains(StartsWith("  illegal_load"))));
    EXPECT_THAT(outcome.err, Not(HasSubstr("Cause:")));
  }
}

TEST_F(FakeGpu, ProfilerGetsCupti) {
  run("launches", "profiles");
  EXPECT_EQ(outcome.out, "0\n");
}

TEST_F(FakeGpu, HostsFaultIsCalledTheGpusOnlyOnEvidence) {
  write_file(sandbox.work / "dev/nvidiactl", "");
  run("none", "reads_device");
  EXPECT_THAT(outcome.err, HasSubstr("Cause: 0x200400000 is an address of GPU memory"));
  EXPECT_THAT(run("none", "reads_reserved"), ElementsAre(EndsWith("as those of GPU memory are")));
  EXPECT_THAT(outcome.err, Not(HasSubstr("is an address of GPU memory")));
  EXPECT_THAT(run("none", "reads_guard"), IsEmpty());
}

TEST_F(FakeGpu, HealthCheckShowsTheGpusAndFailsOnlyForOneThatIsBroken) {
  EXPECT_THAT(
      check("nothing"),
      testing::IsSupersetOf({"driver 580.1, 2 GPUs",
                             "the Fake GPU at 0000:3b:00.0 has 3.0 GiB of 80.0 GiB in use: 2.0 GiB by pid 4242",
                             "the Fake GPU at 0000:3b:00.0 has had 5 corrected ECC errors since the driver started"}));
  EXPECT_EQ(outcome.exit_code(), 0);
  EXPECT_THAT(check("ecc"), Contains(EndsWith("1 uncorrected ECC error since the driver started [fault]")));
  EXPECT_THAT(check("lost"), Contains("NVML's GPU 1 does not answer: GPU is lost [fault]"));
  EXPECT_EQ(outcome.exit_code(), 1);
  EXPECT_THAT(check("no_driver"), ElementsAre("no NVIDIA driver"));
  EXPECT_EQ(outcome.exit_code(), 0);
}

TEST_F(FakeGpu, NvmlThatLacksAFunctionIsNotAnAbsentDriver) {
  const auto check_with = [&](const char* flag) {
    fs::copy(build("fake_cuda.c", Mpi::none, {"-DNVML", flag, "-shared", "-fPIC"}), sandbox.home / "libnvidia-ml.so.1",
             fs::copy_options::overwrite_existing);
    return check("nothing");
  };
  EXPECT_THAT(check_with("-DnvmlDeviceGetComputeRunningProcesses_v3=older"),
              Contains(EndsWith("3.0 GiB of 80.0 GiB in use")));
  EXPECT_THAT(check_with("-DnvmlDeviceGetName=older"),
              Contains(MatchesRegex("NVML cannot start: .*undefined symbol: nvmlDeviceGetName")));
  EXPECT_EQ(outcome.exit_code(), 0);
}

TEST_F(FakeGpu, ReportHasOnlyWhatIsWrongWithAGpuAndOutlivesAHungNvml) {
  // The reporter starts in the rank's folder.
  for (const char* trouble : {"full", "ecc"}) write_file(sandbox.work / trouble, "");
  EXPECT_THAT(run("none", "crashes"), ElementsAre(EndsWith("[fault]"), HasSubstr("79.0 GiB of 80.0 GiB in use")));
  write_file(sandbox.work / "hangs", "");
  EXPECT_THAT(run("dump", "fails"),
              AllOf(Contains("NVML did not finish in time"), Contains(StartsWith("Warp Illegal"))));
}

TEST_F(FakeGpu, XidCountsInAReportOnlyIfItCameDuringTheJob) {
  if (getuid() != 0) GTEST_SKIP() << "namespaces need root";
  // MADE UP: one from the boot, and one from the future.
  write_file(sandbox.work / "kmsg",
             "4,1,1,-;NVRM: Xid (PCI:0000:3b:00): 48, pid=1, name=x\n6,2,5,-;other\n"
             "4,3,99999999999999,-;NVRM: Xid (PCI:0000:3b:00): 79, pid=1, GPU has fallen\n");
  const Words with_log{"unshare", "--mount", "sh", "-c", "mount --bind kmsg /dev/kmsg && exec \"$@\"", "sh"};
  EXPECT_THAT(lines_of("cuda", sandbox.run(with_log + Words{"rankstack", "run", program(), "crashes"}).err),
              ElementsAre("Xid 79 on 0000:3b:00.0 (the GPU has fallen off the bus), since the job began [fault]"));
  EXPECT_THAT(check("nothing", with_log),
              Contains(StartsWith("Xid 48 on 0000:3b:00.0 (a double-bit ECC error), last ")));
  EXPECT_EQ(outcome.exit_code(), 0);
}

class FakeGpuJob : public FakeGpu, public testing::WithParamInterface<Way> {};

TEST_P(FakeGpuJob, HasTheFaultInTheRanksFileTheRecordAndTheVerdict) {
  SKIP_WITHOUT(GetParam().mpi);
  sandbox.set("opal_stacktrace_output", "file");
  for (const auto& [watch, verdict, words] : {std::tuple("dump", "crash 1", "Warp Illegal Address"),
                                              std::tuple("launches", "exited 1", "CUDA_ERROR_ILLEGAL_ADDRESS")}) {
    sandbox.set("opal_stacktrace_probe_cuda_watch", watch);
    sandbox.run(GetParam().prepare(sandbox, 2, {program(GetParam().mpi), "fails"}));
    wait_for_keepers(sandbox);
    ASSERT_THAT(report_files(sandbox.work), ElementsAre(StartsWith("stacktrace.1.")));
    EXPECT_THAT(lines_of("cuda", read_file(sandbox.work / report_files(sandbox.work)[0])), Contains(StartsWith(words)));
    EXPECT_THAT(only_record(sandbox)["processes"][0]["probes"]["cuda"]["facts"].dump(), HasSubstr(words));
    const View view = view_from(sandbox);
    EXPECT_EQ(view.verdict, verdict);
    EXPECT_THAT(view.summary, HasSubstr(words));
    sandbox.run({"sh", "-c", "rm *"});
  }
}

INSTANTIATE_TEST_SUITE_P(, FakeGpuJob, testing::Values(plugin_4, plugin_5, run_mpich),
                         testing::PrintToStringParamName());

TEST(Cuda, OwnDeclarationsAreThoseOfNvidiasHeaders) {
  SKIP_WITHOUT("/usr/local/cuda/include/cupti.h");
  if (cuda_tools().empty()) GTEST_SKIP() << "RANKSTACK_TEST_CUDA_TOOLS does not name a prefix with nvml.h";
  Sandbox sandbox;
  const Outcome outcome = sandbox.run({"sh", "-ec", R"(
    g++ -std=c++20 -I"$0" -I/usr/local/cuda/include -I"$1/targets/x86_64-linux/include" -x c++ "$0/test/programs/cuda_abi.cu"
    ./a.out | while read -r pattern; do
      grep -qE "$pattern" /usr/local/cuda/include/cupti_driver_cbid.h /usr/local/cuda/include/cuda.h && echo has || echo "$pattern"
    done | uniq)",
                                       source_folder(), cuda_tools()});
  EXPECT_EQ(outcome.out, "has\n") << outcome;
}

}  // namespace
}  // namespace rankstack::test
