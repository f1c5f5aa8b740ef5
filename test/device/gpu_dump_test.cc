// `rankstack report` on GPU core dumps: real ones from an H100 against what cuda-gdb said of them, and generated ones.
#include <re2/re2.h>

#include <random>

#include "test/support/cuda.h"

namespace rankstack::test {
namespace {

using testing::EndsWith;
using testing::StartsWith;

class RealGpuDump : public testing::TestWithParam<const char*> {
 protected:
  Sandbox sandbox;
};

TEST_P(RealGpuDump, HasTheExceptionThreadAndLineOfCudaGdb) {
  const std::string told = read_file(fs::path(real_dump(GetParam())).replace_extension("cuda-gdb.txt"));
  const View view = view_from(sandbox, {"rankstack", "report", real_dump(GetParam())});
  EXPECT_THAT(view.verdict, StartsWith("crash"));

  std::string exception = told.find("Assertion failed") != std::string::npos ? "Warp Assert" : "Trap";
  RE2::PartialMatch(told, "CUDA Exception: (.*)", &exception);
  EXPECT_THAT(view.summary, StartsWith(exception + " on GPU 0 (NVIDIA H100 80GB HBM3), kernel "));
  if (std::string block, thread; RE2::PartialMatch(told, R"(focus .*(block \S+), (thread \S+),)", &block, &thread)) {
    EXPECT_THAT(view.summary, HasSubstr(block + " " + thread));
  }
  std::string line = ")";
  if (!RE2::PartialMatch(told, R"(triggered at .*?(\w+\.cu:\d+))", &line))
    RE2::PartialMatch(told, R"(#0 .*/(\w+\.cu:\d+))", &line);
  EXPECT_THAT(view.summary, EndsWith(line + "."));
}

INSTANTIATE_TEST_SUITE_P(, RealGpuDump,
                         testing::Values("illegal", "illegal_load", "graph", "no_lines", "misaligned", "assert", "trap",
                                         "shared_range", "nested", "nested_debug", "many_warps", "skip_abort"),
                         [](const auto& each) { return each.param; });

class GpuDump : public testing::Test {
 protected:
  std::string report(const std::string& name, const std::string& format = "text") {
    const Outcome outcome = sandbox.run({"rankstack", "report", "--format", format, real_dump(name)});
    EXPECT_EQ(outcome.exit_code(), 0) << outcome;
    return outcome.out;
  }

  Sandbox sandbox;
};

TEST_F(GpuDump, HasCallersAndInlinedCallsWithAndWithoutDebugBuild) {
  for (const char* name : {"nested", "nested_debug"}) {
    EXPECT_THAT(
        report(name, "folded"),
        MatchesRegex("nested.*more_faults.cu:15\\);fetch_twice.*more_faults.cu:6\\);fetch.*more_faults.cu:5\\) 1\n"));
    EXPECT_THAT(report(name), HasSubstr("SM 124, warp 1, lane 1; grid 1\n"));
  }
}

TEST_F(GpuDump, WarpThatHadExitedStillHasItsKernelAndLines) {
  EXPECT_THAT(report("illegal"),
              AllOf(HasSubstr("kernel illegal(int*)"), Not(HasSubstr("thread (")),
                    ContainsRegex("exited warp in store[^\n]*faults.cu:9, inlined in [^ ]*faults.cu:13\n")));
}

TEST_F(GpuDump, ManyWarpsAreOneGroupInEveryFormat) {
  EXPECT_THAT(report("many_warps"),
              AllOf(HasSubstr("`- 16 warps"), HasSubstr("thread (0,0,0) or another of its warp")));
  for (const char* format : {"json", "html", "dot"}) {
    EXPECT_THAT(report("many_warps", format),
                AllOf(HasSubstr("Warp Illegal Address"), HasSubstr("16 warps failed there")));
  }
}

TEST_F(GpuDump, IsReadFromAPipeAndUnderAnyName) {
  EXPECT_THAT(sandbox.run({"sh", "-c", "cat $0 | rankstack report -", real_dump("trap")}).out,
              StartsWith("Verdict: crash. Trap"));
  fs::copy(real_dump("trap"), sandbox.work / "core.cuda.n1.77");
  EXPECT_THAT(sandbox.run({"rankstack", "report", "core.cuda.n1.77"}).out, StartsWith("Verdict: crash. Trap"));
}

TEST_F(GpuDump, CutOneIsRefusedByName) {
  const std::string whole = read_file(real_dump("nested"));
  for (const size_t size : {size_t{20}, size_t{64}, whole.size() / 2, whole.size() - 1}) {
    write_file(sandbox.work / "cut.nvcudmp", whole.substr(0, size));
    const Outcome outcome = sandbox.run({"rankstack", "report", "cut.nvcudmp"});
    EXPECT_EQ(outcome.exit_code(), 1);
    EXPECT_EQ(outcome.out + outcome.err, "rankstack: cannot read the GPU core dump cut.nvcudmp: it is cut short\n");
  }
}

TEST_F(GpuDump, CorruptOneIsRefusedOrReadAndNeverCrashesTheCommand) {
  const std::string whole = read_file(real_dump("nested"));
  std::mt19937 random(9);
  int refused = 0;
  for (int round = 0; round < 40; ++round) {
    std::string bytes = whole;
    // The program's code, the tables and their headers lie at the end.
    for (int count = 0; count <= round * round; ++count)
      bytes[bytes.size() - 1 - random() % 30000] = static_cast<char>(random());
    write_file(sandbox.work / "bad", bytes);
    const Outcome outcome = sandbox.run({"rankstack", "report", "bad"});
    refused +=
        outcome.exit_code() == 1 && outcome.err.starts_with("rankstack: cannot read the GPU core dump bad: ") ? 1 : 0;
    EXPECT_THAT(outcome.exit_code(), testing::AnyOf(0, 1)) << outcome;
  }
  EXPECT_GT(refused, 20);
}

class GeneratedGpuDump : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    SKIP_WITHOUT(nvcc);
    if (cuda_tools().empty())
      GTEST_SKIP() << "RANKSTACK_TEST_CUDA_TOOLS does not name a prefix with cuda-gdb and nvdisasm";
  }

  std::string check(const std::string& name, const Words& arguments) {
    const Outcome built = sandbox.run(
        {nvcc, "-cubin", "--keep", "-arch=sm_90", GetParam(), source_folder() / "test/programs/kernels.cu"});
    EXPECT_EQ(built.exit_code(), 0) << built;
    const Outcome outcome =
        sandbox.run(Words{"python3", source_folder() / "test/support/gpu_dumps.py", name, "kernels.cubin"} + arguments);
    EXPECT_EQ(outcome.exit_code(), 0) << outcome;
    return outcome.out;
  }

  Sandbox sandbox;
};

TEST_P(GeneratedGpuDump, EveryAccessHasTheLineOfNvdisasmAndTrueCallers) {
  EXPECT_THAT(check("lines", {cuda_tools() / "bin/nvdisasm"}),
              MatchesRegex("[1-9][0-9] accesses, [1-9][0-9]* inlined twice\n"));
}

TEST_P(GeneratedGpuDump, AgreesWithCudaGdb) {
  EXPECT_THAT(check("debugger", {cuda_tools() / "bin"}),
              StartsWith("Warp Illegal Address on GPU 0 (Generated), kernel scatter(float*, int const*), block (0,0,0) "
                         "thread (37,0,0)"));
}

TEST_P(GeneratedGpuDump, LongerRowsAndManySectionsAreRead) {
  const std::string lines = check("shapes", {});
  EXPECT_EQ(count(lines, "Warp Illegal Address on GPU 0"), 2) << lines;
  EXPECT_THAT(lines, AllOf(HasSubstr("; 3 warps failed there"), HasSubstr("; 22000 warps failed there")));
}

INSTANTIATE_TEST_SUITE_P(, GeneratedGpuDump, testing::Values("-lineinfo", "-G"),
                         [](const auto& each) { return each.param + 1; });

}  // namespace
}  // namespace rankstack::test
