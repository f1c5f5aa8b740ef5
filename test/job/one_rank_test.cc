// One rank of a real job crashes, for each MPI, way in, language, compiler and kind of build.
#include <fmt/format.h>
#include <sys/stat.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <tuple>

#include "test/support/jobs.h"
#include "test/support/reports.h"

namespace rankstack::test {
namespace {

struct Language {
  std::string name;
  std::string source;
  std::string compiler;
  std::string function;
  Words marks;
};

std::ostream& operator<<(std::ostream& stream, const Language& language) { return stream << language.name; }

const Words three_lines{"fault", "inlined_call", "call"};
const std::vector<Language> languages{
    {"gcc", "one_rank.c", "gcc", "store (cell=0x0, value=", three_lines},
    {"clang", "one_rank.c", "clang-19", "store (cell=0x0, value=", three_lines},
    {"gxx", "one_rank.cc", "g++", "solver::Grid<long>::store (", three_lines},
    {"clangxx", "one_rank.cc", "clang++-19", "solver::Grid<long>::store (", three_lines},
    {"gfortran", "one_rank.f90", "gfortran", "grid::update (", {"fault", "call"}},
};

using OneRank = testing::TestWithParam<std::tuple<Mpi, Language, std::string, bool>>;

void expect_one_report(const Way& way, const std::string& program, const Language& language) {
  SCOPED_TRACE(way.name());
  Sandbox sandbox;
  const Words sink{"--mca", "opal_stacktrace_output", "file"};
  const Outcome outcome = sandbox.run(way.has_run ? way.prepare(sandbox, 3, sink + Words{program, "1"})
                                                  : way.prepare(sandbox, 3, {program, "1"}, sink));
  EXPECT_TRUE(way.died_of(SIGSEGV, outcome)) << outcome;
  EXPECT_THAT(outcome.out + outcome.err, Not(ContainsRegex("received signal|acktrace|Caught signal|rankstack:")));

  const std::string report = only_report(sandbox);
  ASSERT_THAT(report, Not(IsEmpty()));
  const fs::path file = sandbox.work / fmt::format("stacktrace.1.{}", std::stoi(report.substr(report.find(':') + 1)));
  EXPECT_EQ(fs::status(file).permissions(), fs::perms(0600));
  EXPECT_THAT(report, AllOf(HasSubstr("] Rank: 1 of 3, "), HasSubstr("     " + language.function)));

  Words expected;
  for (const std::string& mark : language.marks) expected.push_back(line_of(language.source, mark));
  Words lines = lines_in(report, language.source);
  // gfortran's main, which calls the program, has a line too.
  if (language.compiler == "gfortran" && !lines.empty()) lines.pop_back();
  EXPECT_EQ(lines, expected) << report;
}

TEST_P(OneRank, LeavesOnePrivateFileWithTheExactLines) {
  const auto& [mpi, language, level, is_pie] = GetParam();
  SKIP_WITHOUT(mpi);
  SKIP_WITHOUT(language.compiler);
  const Words flags = Words{"-g", "-" + level} + (is_pie ? Words{"-fPIE", "-pie"} : Words{"-fno-pie", "-no-pie"});
  const std::string program = build(language.source, mpi, flags, language.compiler);
  expect_one_report({mpi, false, true}, program, language);
  if (mpi != Mpi::mpich) expect_one_report({mpi, true, false}, program, language);
}

std::string name_of(const testing::TestParamInfo<OneRank::ParamType>& test) {
  const auto& [mpi, language, level, is_pie] = test.param;
  return fmt::format("{}_{}_{}_{}", Way{mpi}.name(), language.name, level, is_pie ? "pie" : "no_pie");
}

INSTANTIATE_TEST_SUITE_P(, OneRank,
                         testing::Combine(testing::Values(Mpi::openmpi4, Mpi::openmpi5, Mpi::mpich),
                                          testing::ValuesIn(languages), testing::Values("O0", "O2"), testing::Bool()),
                         name_of);

using Job = WayTest;

TEST_P(Job, HealthyOnePrintsNothingLeavesNothingAndKeepsItsStatus) {
  sandbox.set("opal_stacktrace_output", "file");
  for (const std::string source : {"one_rank.c", "one_rank.f90"}) {
    const Outcome outcome = run_job(3, source, {"-1"});
    EXPECT_EQ(outcome.exit_code(), 0);
    EXPECT_EQ(outcome.out + outcome.err, "");
  }
  const Outcome failing = run_job(1, "one_rank.c", {"-1", "7"});
  EXPECT_EQ(failing.exit_code(), 7);
  EXPECT_THAT(failing.err, Not(HasSubstr("rankstack")));
  EXPECT_THAT(sandbox.files(), IsEmpty());
}

TEST_P(Job, ByDefaultPrintsOneReportInOpenMpisShape) {
  const Outcome outcome = run_job(2, "one_rank.c", {"1"});
  EXPECT_EQ(count_reports(outcome.err), 1) << outcome;
  const std::string prefix = "\\[[^ :]+:[0-9]{5,}\\] ";
  EXPECT_THAT(outcome.err,
              ContainsRegex(fmt::format("{0}\\*\\*\\* Process received signal \\*\\*\\*\n"
                                        "{0}Signal: Segmentation fault \\(11\\)\n"
                                        "{0}Signal code: Address not mapped \\(1\\)\n"
                                        "{0}Failing at address: \\(nil\\)\n"
                                        "{0}Rank: 1 of 2, thread [0-9]+ \"one_rank\"\n"
                                        "{0}Cause: null pointer: cell is 0x0\n({0}  [ >] +[0-9]+ \\|[^\n]*\n)+"
                                        "{0}\\[ 0\\] [^ ]*/one_rank\\(\\+0x[0-9a-f]+\\)\\[0x[0-9a-f]+\\]\n"
                                        "({0}[^\n]*\n)+{0}\\*\\*\\* End of error message \\*\\*\\*\n",
                                        prefix)));
  EXPECT_THAT(outcome.err, Not(HasSubstr("] system: ")));
  EXPECT_THAT(sandbox.files(), IsEmpty());
}

TEST_P(Job, RecordStandsAlone) {
  sandbox.set("opal_stacktrace_output", "file:trace");
  run_job(3, "one_rank.c", {"2"});
  ASSERT_THAT(sandbox.files(), SizeIs(2));
  const fs::path file = sandbox.work / sandbox.files()[0];
  EXPECT_EQ(fs::status(file).permissions(), fs::perms(0600));
  EXPECT_EQ(count(read_file(file), "\n"), 1);

  const auto record = nlohmann::json::parse(read_file(file));
  EXPECT_EQ(file.filename(),
            fmt::format("trace-{}.{}.jsonl", record["job"].get<std::string>(), record["host"].get<std::string>()));
  EXPECT_EQ(record["schema"], 1);
  EXPECT_EQ(record["size"], 3);
  ASSERT_EQ(record["processes"].size(), 3);
  EXPECT_EQ(record["processes"][1]["event"], nlohmann::json::parse(R"({"kind": "running"})"));
  const auto& process = record["processes"][0];
  EXPECT_EQ(sandbox.files()[1], fmt::format("trace.2.{}", process["pid"].get<int>()));
  EXPECT_EQ(process["rank"], 2);
  EXPECT_EQ(process["event"], nlohmann::json::parse(R"({"kind": "crash", "signal": 11, "code": 1, "address": "0x0",
                                                        "cause": "null pointer: cell is 0x0"})"));
  const auto& facts = process["probes"]["system"]["facts"];
  EXPECT_GE(facts["resident_peak"], facts["resident"]);
  EXPECT_EQ(facts["stack_limit"], 8 << 20);
  EXPECT_EQ(facts["core_limit"], 0);

  const auto& frame = record["stacks"][process["threads"][0]["stack"].get<size_t>()]["frames"][0];
  EXPECT_EQ(record["modules"][frame["module"].get<size_t>()]["path"], process["program"]);
  EXPECT_EQ(frame["source"][0]["function"], "store");
  EXPECT_EQ(fmt::format("one_rank.c:{}", frame["source"][0]["line"].get<int>()), line_of("one_rank.c", "fault"));
}

TEST_P(Job, ForkedChildReportsAsAChildAndTheJobGoesOn) {
  sandbox.set("opal_stacktrace_output", "file");
  const Outcome outcome = run_job(1, "surroundings.cc", {"forked_child"});
  EXPECT_EQ(outcome.exit_code(), 0) << outcome;
  EXPECT_THAT(only_report(sandbox),
              AllOf(HasSubstr("Rank: none (a child of rank 0 of 1)"), HasSubstr(line_of("surroundings.cc", "crash"))));
  const auto process = nlohmann::json::parse(read_file(sandbox.work / sandbox.files()[0]))["processes"][0];
  EXPECT_EQ(process["rank"], nullptr);
  EXPECT_EQ(process["child_of_rank"], 0);
}

INSTANTIATE_TEST_SUITE_P(, Job, testing::Values(plugin_4, plugin_5, run_4, run_5, run_mpich, both_4, both_5),
                         testing::PrintToStringParamName());

using Lineage = WayTest;

TEST_P(Lineage, ProgramThatARankStartsIsAChild) {
  const std::string plain = build("one_rank.cc") + " 0";
  const std::string linked_to_mpi = build("faults.cc", GetParam().mpi, {"-O2", "-g", "-fopenmp"}) + " before_init";
  for (const std::string& command : {plain, "rankstack run " + plain, linked_to_mpi}) {
    const Outcome outcome = run_job(1, "surroundings.cc", {"started_child", command});
    EXPECT_EQ(outcome.exit_code(), 0) << outcome;
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("Rank: none (a child of rank 0 of 1)"), HasSubstr(".cc:"))) << command;
  }
}

TEST_P(Lineage, HoldsWhenTheLauncherItselfIsRun) {
  const Words job = Way{GetParam().mpi}.prepare(
      sandbox, 1, {build("surroundings.cc", GetParam().mpi), "started_child", build("one_rank.cc") + " 0"});
  EXPECT_THAT(sandbox.run(Words{"rankstack", "run"} + job).err, HasSubstr("Rank: none (a child of rank 0 of 1)"));
}

TEST_P(Lineage, ChildIsSilentOnSigterm) {
  sandbox.set("opal_signal", "11,15");
  const Outcome outcome = run_job(1, "surroundings.cc", {"started_child", "kill -TERM $$"});
  EXPECT_EQ(outcome.exit_code(), 0) << outcome;
  EXPECT_EQ(outcome.err, "");
}

TEST_P(Lineage, MpiProgramThatAScriptStartsIsTheRank) {
  for (const std::string shell : {"sh", "bash"}) {
    const Words script{shell, "-c", R"("$1" 0; "$0" 1; exit $?)", build("one_rank.c", GetParam().mpi),
                       build("one_rank.cc")};
    EXPECT_THAT(sandbox.run(GetParam().prepare(sandbox, 2, script)).err,
                AllOf(HasSubstr("] Rank: 1 of 2, "), HasSubstr("a child of rank 1")));
  }
}

INSTANTIATE_TEST_SUITE_P(, Lineage, testing::Values(run_4, run_mpich), testing::PrintToStringParamName());

}  // namespace
}  // namespace rankstack::test
