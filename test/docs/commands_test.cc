// Runs the commands of the manual as they are written there. run-here.txt says how, and run-elsewhere.txt has those
// that cannot run in this suite. Only what a row admits is run, since a page may tell its reader to change the system.
#include <fmt/format.h>
#include <fnmatch.h>
#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <sstream>

#include "test/docs/pages.h"
#include "test/docs/shown_output.h"
#include "test/support/probes.h"

namespace rankstack::test {
namespace {

struct HereRow {
  std::string page;
  std::string place;
  std::string status;
  std::string scene;
  std::string pattern;
};

struct ElsewhereRow {
  std::string pattern;
  std::string runner;
};

Words rows_of(const std::string& table) {
  Words rows;
  std::istringstream lines(read_file(source_folder() / "test/docs" / table));
  for (std::string line; std::getline(lines, line);) {
    if (!line.empty() && !line.starts_with('#')) rows.push_back(line);
  }
  return rows;
}

Words words_in(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

bool fits(const std::string& pattern, const std::string& command) {
  return fnmatch(pattern.c_str(), command.c_str(), FNM_NOESCAPE) == 0;
}

std::string program_of(const std::string& command) {
  std::string program;
  RE2::PartialMatch(command, R"(^(?:\w+=\S* +)*(\S*))", &program);
  return program;
}

// Whether `command` has all of those words, in that order.
bool has_words(const std::string& command, const Words& wanted) {
  auto next = wanted.begin();
  for (const std::string& word : words_in(command)) {
    if (next != wanted.end() && word == *next) ++next;
  }
  return next == wanted.end();
}

bool is_a_test(const std::string& name) {
  const testing::UnitTest& all = *testing::UnitTest::GetInstance();
  for (int place = 0; place < all.total_test_suite_count(); ++place) {
    const testing::TestSuite& suite = *all.GetTestSuite(place);
    for (int each = 0; each < suite.total_test_count(); ++each) {
      if (name == fmt::format("{}.{}", suite.name(), suite.GetTestInfo(each)->name())) return true;
    }
  }
  return false;
}

class ManualCommands : public testing::Test {
 protected:
  ManualCommands() {
    std::string page;
    for (const std::string& line : rows_of("run-here.txt")) {
      if (RE2::FullMatch(line, R"(\[(.*)\])", &page)) continue;
      HereRow& row = here.emplace_back(HereRow{.page = page});
      EXPECT_TRUE(RE2::FullMatch(line, R"((local|hosts|slurm) +(\S+) +(\S+) +(.+))", &row.place, &row.status,
                                 &row.scene, &row.pattern))
          << line;
    }
    for (const std::string& line : rows_of("run-elsewhere.txt")) {
      ElsewhereRow& row = elsewhere.emplace_back();
      EXPECT_TRUE(RE2::PartialMatch(line, R"(^(.+?)  +(\S+))", &row.pattern, &row.runner)) << line;
    }
  }

  const HereRow* row_here(const ManualPage& page, const ShownCommand& command) const {
    const auto row = std::ranges::find_if(
        here, [&](const HereRow& each) { return each.page == page.name && fits(each.pattern, command.text); });
    return row == here.end() ? nullptr : &*row;
  }

  const ElsewhereRow* row_elsewhere(const std::string& command) const {
    const auto row =
        std::ranges::find_if(elsewhere, [&](const ElsewhereRow& each) { return fits(each.pattern, command); });
    return row == elsewhere.end() ? nullptr : &*row;
  }

  // Each page gets a shell, a folder and a HOME of its own, and its commands for that place run there in order.
  void run_all(const std::string& place, const Words& wrapper = {}) {
    struct Step {
      const HereRow* row;
      const ShownCommand* command;
      fs::path file;
    };
    std::vector<Step> steps;
    std::string script = fmt::format("{}\nsource \"$tree/test/docs/scenes.sh\"\n", baseline_functions);
    for (const ManualPage& page : manual_pages()) {
      const fs::path folder = sandbox.work / fs::path(page.name).stem();
      std::string lines;
      for (const ShownCommand& command : page.commands) {
        const HereRow* row = row_here(page, command);
        if (row == nullptr || row->place != place) continue;
        const fs::path file = sandbox.root / fmt::format("step-{}", steps.size());
        steps.push_back({row, &command, file});
        write_file(file, command.text);
        lines += fmt::format("step {} '{}'\n", row->scene == "-" ? "true" : row->scene, file.native());
      }
      if (lines.empty()) continue;
      write_file(folder / "program.c", page.c_program);
      script += fmt::format("(open_page '{}'\n{}close_page)\n", folder.native(), lines);
    }
    ASSERT_FALSE(steps.empty());

    prepare_environment();
    const Outcome session = sandbox.run(wrapper + Words{"bash", "-c", script});
    for (const auto& [row, command, file] : steps) {
      std::string printed = read_file(file.native() + ".output");
      SCOPED_TRACE(fmt::format("{}: {}\n{}", row->page, command->text, printed));
      EXPECT_THAT(read_file(file.native() + ".status"), MatchesRegex("(" + row->status + ")\n"));
      EXPECT_EQ(first_missing_line(command->output, printed), "");
      // A misspelt parameter or a binary that was not found leaves the status as it is. Whether libc has
      // lines depends on the machine.
      if (command->output.empty()) {
        RE2::GlobalReplace(&printed, R"(.*libc\.so.*)", "");
        EXPECT_THAT(printed, Not(ContainsRegex("(^|\n)rankstack: ")));
      }
    }
    EXPECT_FALSE(HasFailure()) << "the scenes ended with " << session;
  }

  // For the private network of two-hosts.
  void leave_loopback() {
    use_the_network(sandbox);
    sandbox.environment.erase("OMPI_MCA_opal_stacktrace_output");
    sandbox.set("odls_base_sigkill_timeout", "0");
  }

  Sandbox sandbox;
  std::vector<HereRow> here;
  std::vector<ElsewhereRow> elsewhere;

 private:
  void prepare_environment() {
    // On Debian, the plain names may be MPICH's.
    for (const char* tool : {"mpirun", "mpicc", "mpicxx"}) {
      fs::create_symlink(tool_of(Mpi::openmpi4, tool), sandbox.home / tool);
    }
    sandbox.environment["PATH"].insert(0, sandbox.home.native() + ":");
    sandbox.environment["tree"] = source_folder();
    sandbox.environment["prefix"] = installed().bindir.parent_path();
    // MPI's C++ bindings would take most of the time of a build.
    sandbox.environment["OMPI_CXXFLAGS"] = "-DOMPI_SKIP_MPICXX";
    sandbox.set("rmaps_base_oversubscribe", "1");
    sandbox.set("hwloc_base_binding_policy", "none");
  }
};

TEST_F(ManualCommands, EachIsInOneOfTheTablesAndEachRowIsUsed) {
  std::set<const void*> used;
  for (const ManualPage& page : manual_pages()) {
    EXPECT_THAT(page.unlabelled, IsEmpty()) << page.name << " needs a block labelled sh, console or text for these";
    for (const ShownCommand& command : page.commands) {
      const void* row = row_here(page, command);
      if (row == nullptr) row = row_elsewhere(command.text);
      EXPECT_NE(row, nullptr) << page.name << " has a command that no test runs: " << command.text;
      used.insert(row);
    }
    for (const std::string& span : page.code_spans) used.insert(row_elsewhere(span));
  }
  for (const HereRow& row : here) EXPECT_TRUE(used.contains(&row)) << row.page << " no longer has " << row.pattern;
  for (const ElsewhereRow& row : elsewhere) {
    EXPECT_TRUE(used.contains(&row)) << "no page has " << row.pattern;
    // A release archive has no .ci.
    EXPECT_TRUE(is_a_test(row.runner) || fs::exists(source_folder() / row.runner) || row.runner == ".ci/run")
        << row.runner << " is neither a test nor a script";
  }
}

TEST_F(ManualCommands, OneThatASentenceNamesIsPartOfOneThatIsRun) {
  std::set<std::string> programs;
  Words run;
  for (const ManualPage& page : manual_pages()) {
    for (const ShownCommand& command : page.commands) {
      programs.insert(program_of(command.text));
      run.push_back(command.text);
    }
  }
  for (const ManualPage& page : manual_pages()) {
    for (std::string span : page.code_spans) {
      const std::string program = program_of(span);
      if (!programs.contains(program) && !RE2::FullMatch(program, R"(\./[\w./-]+)")) continue;
      if (row_elsewhere(span) != nullptr) continue;
      // What a synopsis leaves open: [OPTION]... and NAME.
      RE2::GlobalReplace(&span, R"( \[[^\]]*\](\.\.\.)?| [A-Z]+\b)", "");
      EXPECT_TRUE(std::ranges::any_of(run, [&](const std::string& each) { return has_words(each, words_in(span)); }))
          << page.name << " names a command that no test runs: " << span;
    }
  }
}

TEST_F(ManualCommands, RunOnOneHost) {
  SKIP_WITHOUT(Mpi::openmpi4);
  for (const char* program : {"dot", "pkg-config"}) SKIP_WITHOUT(program);
  run_all("local");
}

TEST_F(ManualCommands, RunOnHostsThatHaveNoOtherJob) {
  SKIP_WITHOUT(Mpi::openmpi4);
  if (getuid() != 0) GTEST_SKIP() << "namespaces need root";
  leave_loopback();
  run_all("hosts", {source_folder() / "test/support/two-hosts"});
}

TEST_F(ManualCommands, RunUnderSlurm) {
  SKIP_WITHOUT(Mpi::openmpi4);
  for (const char* program : {"srun", "../sbin/slurmctld", "../sbin/slurmd", "../sbin/munged"}) SKIP_WITHOUT(program);
  if (getuid() != 0) GTEST_SKIP() << "namespaces need root";
  leave_loopback();
  // What a site sets as MpiDefault and KillOnBadExit.
  sandbox.environment["SLURM_MPI_TYPE"] = "pmix";
  sandbox.environment["SLURM_KILL_BAD_EXIT"] = "1";
  run_all("slurm", {source_folder() / "test/support/in-slurm"});
}

TEST(ManualPages, HideNoCommandFromTheseTests) {
  const ManualPage page = parse_page("page.md",
                                     "```sh\none \\\n  two  # why\n```\n"
                                     "  ```console\n  $ three\n  said\n  ```\n"
                                     "```\nfour\n```\n```bash\nfive\n```\n```text\n$ six\nplain\n```\n"
                                     "A `seven\neight`.\n\n    nine\n");
  EXPECT_THAT(page.commands,
              ElementsAre(testing::FieldsAre("one two", IsEmpty()), testing::FieldsAre("three", ElementsAre("said"))));
  EXPECT_THAT(page.unlabelled, ElementsAre("four", "five", "$ six", "    nine"));
  EXPECT_THAT(page.code_spans, ElementsAre("seven eight"));
}

TEST(ManualPages, ShowOutputThatMayDifferOnlyAsRunsDo) {
  const std::string printed = "[node-a:7] Rank: 2 of 4\n[node-a:7] main (p=0x7ffe10, q=0x20) at /src/a.cc:27\n";
  EXPECT_EQ(
      first_missing_line({"[n17:48211] Rank: 2", "of 4", "...", "main (p=0x55d421, ...) at /work/a.cc:27"}, printed),
      "");
  for (const std::string wrong : {"Rank: 3 of 4", "at /work/a.cc:2", "q=0x28) at", "Rank: ... main"}) {
    EXPECT_EQ(first_missing_line({wrong}, printed), wrong);
  }
  EXPECT_EQ(first_missing_line({"main", "Rank:"}, printed), "Rank:");
}

}  // namespace
}  // namespace rankstack::test
