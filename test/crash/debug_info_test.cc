// Lines come out of debug information in each of the forms that toolchains leave, and out of each unwinder.
#include <csignal>

#include "test/support/jobs.h"
#include "test/support/reports.h"

namespace rankstack::test {
namespace {

Words expected_lines() {
  return {line_of("one_rank.cc", "fault"), line_of("one_rank.cc", "inlined_call"), line_of("one_rank.cc", "call")};
}

struct Form {
  std::string name;
  std::string compiler;
  Words flags;
  std::string script;  // then run on ./program
};

std::ostream& operator<<(std::ostream& stream, const Form& form) { return stream << form.name; }

const std::string split = "objcopy --only-keep-debug program program.debug && strip program && ";
const std::string with_link = split + "objcopy --add-gnu-debuglink=program.debug program";
const std::string file_by_id =
    split +
    "id=$(readelf -n program | awk '/Build ID/ { print $3 }') && mkdir -p debug/.build-id/${id:0:2} && "
    "mv program.debug debug/.build-id/${id:0:2}/${id:2}.debug";
const std::string run_dwz = "cp program twin && dwz -m common.debug -M common.debug program twin && ";

const std::vector<Form> forms{
    {"dwarf_2", "g++", {"-gdwarf-2"}},
    {"dwarf_4", "g++", {"-gdwarf-4"}},
    {"dwarf_64", "g++", {"-g", "-gdwarf64"}},
    {"clang_dwarf_4", "clang++-19", {"-gdwarf-4"}},
    {"clang_line_tables", "clang++-19", {"-gline-tables-only"}},
    {"zlib", "g++", {"-g", "-gz"}},
    {"zstd", "g++", {"-g"}, "objcopy --compress-debug-sections=zstd program"},
    {"link_time_optimised", "g++", {"-g", "-flto"}},
    {"split_dwarf", "g++", {"-g", "-gsplit-dwarf"}},
    {"clang_split_dwarf", "clang++-19", {"-g", "-gsplit-dwarf"}},
    {"gold", "g++", {"-g", "-fuse-ld=gold"}},
    {"lld", "clang++-19", {"-g", "-fuse-ld=lld"}},
    {"debug_frame", "g++", {"-g", "-fno-exceptions", "-fno-asynchronous-unwind-tables"}},
    {"debuglink", "g++", {"-g"}, with_link},
    {"debuglink_by_checksum",
     "g++",
     {"-g", "-Wl,--build-id=none"},
     with_link + " && mkdir .debug && mv program.debug .debug"},
    {"build_id", "g++", {"-g", "-gz"}, file_by_id},
    {"dwz", "g++", {"-g"}, run_dwz + with_link},
    {"dwz_compressed", "g++", {"-g"}, run_dwz + with_link + " && objcopy --compress-debug-sections common.debug"},
};

class DebugInfo : public testing::Test {
 protected:
  void make_program(const Form& form) {
    const Outcome made = sandbox.run(
        Words{form.compiler, "-O2", source_folder() / "test/programs/one_rank.cc", "-o", "program"} + form.flags);
    ASSERT_EQ(made.exit_code(), 0) << made;
    run_script(form.script);
  }

  void run_script(const std::string& script) {
    const Outcome outcome = sandbox.run({"bash", "-ec", script});
    ASSERT_EQ(outcome.exit_code(), 0) << outcome;
  }

  std::string crash() {
    sandbox.set("opal_stacktrace_debug_path", "/nonexistent:" + (sandbox.work / "debug").native());
    const Outcome outcome = sandbox.run({"rankstack", "run", "./program", "0"});
    EXPECT_EQ(outcome.signal(), SIGSEGV);
    EXPECT_EQ(count_reports(outcome.err), 1);
    return outcome.err;
  }

  Sandbox sandbox;
};

class DebugForm : public DebugInfo, public testing::WithParamInterface<Form> {};

TEST_P(DebugForm, GivesFunctionLineColumnAndInlinedCaller) {
  SKIP_WITHOUT(GetParam().compiler);
  make_program(GetParam());
  const std::string report = crash();
  EXPECT_EQ(lines_in(report, "one_rank.cc"), expected_lines()) << report;
  EXPECT_THAT(report, ContainsRegex("store[^\n]* at [^\n]*" + line_of("one_rank.cc", "fault") +
                                    ":12 \\[inlined\\]\n[^\n]*update"));
}

INSTANTIATE_TEST_SUITE_P(, DebugForm, testing::ValuesIn(forms), testing::PrintToStringParamName());

TEST_F(DebugInfo, WithoutAnyGivesTheDemangledSymbolModuleAndOffset) {
  make_program({.compiler = "g++"});
  EXPECT_THAT(crash(), ContainsRegex("\\[ 0\\] [^ ]*/program\\(\\+0x[0-9a-f]+\\)\\[0x[0-9a-f]+\\]\n"
                                     "[^\n]* solver::Grid<long>::update\\(int\\) const[^\n]*\\+0x[0-9a-f]+\n"));
}

TEST_F(DebugInfo, StrippedProgramIsNotGivenANeighboursName) {
  make_program({.compiler = "g++", .flags = {"-s"}});
  EXPECT_THAT(crash(), ContainsRegex("\\[ 0\\] [^ ]*/program\\(\\+0x[0-9a-f]+\\)[^\n]*\n[^ ]* \\[ 1\\] "));
}

TEST_F(DebugInfo, MissingDwzFileIsNamedOnlyWhereThereAreLines) {
  make_program({.compiler = "g++", .flags = {"-g"}, .script = run_dwz + "rm common.debug"});
  EXPECT_THAT(crash(), HasSubstr("common.debug, which has some of its names, cannot be found"));
  // As in Debian's packages, the link outlives the stripping.
  run_script("objcopy --strip-debug --keep-section=.gnu_debugaltlink program");
  EXPECT_THAT(crash(), Not(HasSubstr("rankstack: ")));
}

TEST_F(DebugInfo, DebugFileOfAnotherBuildIsNotUsed) {
  for (const std::string build_id : {"sha1", "none"}) {
    make_program({.compiler = "g++",
                  .flags = {"-g", "-O0", "-Wl,--build-id=" + build_id},
                  .script = split + "mv program.debug stale"});
    make_program({.compiler = "g++",
                  .flags = {"-g", "-Wl,--build-id=" + build_id},
                  .script = with_link + " && mv stale program.debug"});
    EXPECT_THAT(lines_in(crash(), "one_rank.cc"), IsEmpty());
  }
}

TEST_F(DebugInfo, DamagedSectionIsNamedAndCostsOnlyTheLines) {
  make_program({.compiler = "g++", .flags = {"-g", "-gz"}});
  run_script(R"(start=$(objdump -h program | awk '$2 == ".debug_info" { print $6 }')
                head -c 64 /dev/zero | dd of=program bs=1 seek=$((0x$start + 40)) conv=notrunc status=none)");
  EXPECT_THAT(crash(),
              AllOf(ContainsRegex("debug information is missing for [^ ]*/program: .debug_info in [^ ]* is damaged"),
                    HasSubstr("solver::Grid<long>::update")));
}

TEST_F(DebugInfo, RowsOfDiscardedCodeDoNotShadowRealOnes) {
  for (const std::string linker : {"bfd", "gold"}) {
    const std::string program =
        build("discarded.c", Mpi::none, {"-g", "-ffunction-sections", "-Wl,--gc-sections", "-fuse-ld=" + linker});
    const std::string report = sandbox.run({"rankstack", "run", program}).err;
    EXPECT_THAT(lines_in(report, "discarded.c"), ElementsAre(line_of("discarded.c", "fault"))) << report;
    EXPECT_THAT(report, Not(HasSubstr("unused")));
  }
}

using Unwinder = testing::TestWithParam<std::string>;

TEST_P(Unwinder, GivesTheSameLinesAsTheOthers) {
  Sandbox sandbox;
  if (count(sandbox.run({"rankstack", "info", "--parsable"}).out, GetParam() + ":status:available") == 0) {
    GTEST_SKIP() << GetParam() << " is unavailable";
  }
  const auto crash = [&](const Words& program) {
    const Outcome outcome = sandbox.run(Words{"rankstack", "run", "--mca", "opal_stacktrace_backtrace", GetParam(),
                                              "--mca", "opal_stacktrace_output", "file"} +
                                        program);
    EXPECT_THAT(read_file(sandbox.work / sandbox.files()[0]), HasSubstr("\"unwinder\":\"" + GetParam() + "\""));
    std::string report = only_report(sandbox);
    for (const std::string& name : sandbox.files()) fs::remove(sandbox.work / name);
    return report;
  };
  EXPECT_EQ(lines_in(crash({build("one_rank.cc"), "0"}), "one_rank.cc"), expected_lines());

  const std::string faults = build("faults.cc", Mpi::none, {"-O2", "-g", "-fopenmp"});
  for (const auto& [name, mark] : std::map<std::string, std::string>{{"null_call", "null_call"},
                                                                     {"in_own_handler", "interrupted"},
                                                                     {"overflow_main", "overflow_main"},
                                                                     {"calls_abort", "calls_abort"},
                                                                     {"smashed_stack", "smashed_stack"}}) {
    const std::string report = crash({faults, name});
    EXPECT_THAT(lines_in(report, "faults.cc"), Contains(line_of("faults.cc", mark))) << report;
    EXPECT_THAT(report, Not(HasSubstr("0x414141414141]")));
  }
}

INSTANTIATE_TEST_SUITE_P(, Unwinder, testing::Values("libdw", "libunwind", "execinfo"),
                         [](const auto& test) { return test.param; });

TEST(NoUnwinder, GivesTheHeaderAndNoFrames) {
  Sandbox sandbox;
  const Outcome outcome =
      sandbox.run({"rankstack", "run", "--mca", "opal_stacktrace_backtrace", "none", build("one_rank.cc"), "0"});
  EXPECT_EQ(outcome.signal(), SIGSEGV);
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("Signal: Segmentation fault (11)"), HasSubstr("No stack: "), Not(HasSubstr("[ 0]"))));
}

}  // namespace
}  // namespace rankstack::test
