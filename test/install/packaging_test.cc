// The files by which other tools know an installed rankstack, each used by its real tool from a prefix that was moved.
#include <sstream>

#include "test/support/jobs.h"
#include "test/support/reports.h"

namespace rankstack::test {
namespace {

class Packaging : public testing::Test {
 protected:
  Outcome bash(const std::string& script) { return sandbox.run({"bash", "-c", script}); }

  Words words_from(const std::string& script) {
    std::istringstream text(bash(script).out);
    return {std::istream_iterator<std::string>(text), {}};
  }

  // What bash offers at the end of `line`.
  Words complete(const std::string& line) {
    sandbox.environment["COMP_LINE"] = line;
    sandbox.environment["XDG_DATA_DIRS"] = share;
    return words_from(R"(source /usr/share/bash-completion/bash_completion; __load_completion rankstack
      read -ra COMP_WORDS <<<"$COMP_LINE"; [[ $COMP_LINE != *' ' ]] || COMP_WORDS+=('')
      COMP_CWORD=$((${#COMP_WORDS[@]} - 1)) COMP_POINT=${#COMP_LINE}; _rankstack; echo "${COMPREPLY[@]}")");
  }

  Sandbox sandbox;
  const fs::path share = installed().bindir.parent_path() / "share";
};

TEST_F(Packaging, EachCommandHasExamplesAndAManPageWithAllItsOptions) {
  SKIP_WITHOUT("man");
  const Words commands = words_from("rankstack --help | sed -n '/^Commands:/,/^$/s/^  \\([a-z]*\\) .*/\\1/p'");
  EXPECT_THAT(commands, testing::IsSupersetOf({"run", "report", "disable"}));
  const std::string man = "MANWIDTH=300 man --warnings ";
  for (const std::string& command : commands) {
    const std::string help = "rankstack " + command + " --help";
    EXPECT_THAT(bash(help).out, HasSubstr("Examples:\n  rankstack " + command));
    const Outcome page = bash(std::string(man).append("rankstack ").append(command));
    EXPECT_EQ(page.err, "");
    EXPECT_THAT(page.out, AllOf(HasSubstr("rankstack-" + command + " - "), ContainsRegex("DESCRIPTION\n +[A-Za-z]")));
    for (const std::string& option : words_from(help + " | grep -o -- '--[a-z]*'"))
      EXPECT_THAT(page.out, HasSubstr(option));
  }
  for (const auto& [section, text] : {std::pair("1", "EXIT STATUS"), std::pair("3", "opal_backtrace_print"),
                                      std::pair("5", "opal_stacktrace_hang_action = report")}) {
    const Outcome page = bash(man + section + " rankstack");
    EXPECT_EQ(page.err, "");
    EXPECT_THAT(page.out, HasSubstr(text));
  }
}

TEST_F(Packaging, BashCompletesCommandsOptionsParametersAndPrograms) {
  if (!fs::exists("/usr/share/bash-completion/bash_completion")) GTEST_SKIP() << "bash-completion is not installed";
  write_file(sandbox.work / "job.log", "");
  fs::create_directory(sandbox.work / "jobs");
  EXPECT_THAT(complete("rankstack s"), ElementsAre("snapshot", "symbolize"));
  EXPECT_THAT(complete("rankstack report --s"), ElementsAre("--search", "--sysroot"));
  EXPECT_THAT(complete("rankstack report --format "), ElementsAre("text", "json", "html", "dot", "folded"));
  EXPECT_THAT(complete("rankstack probe --format "), ElementsAre("text", "json"));
  EXPECT_THAT(complete("rankstack report j"), testing::UnorderedElementsAre("job.log", "jobs"));
  EXPECT_THAT(complete("rankstack report --search j"), ElementsAre("jobs"));
  EXPECT_THAT(complete("rankstack run --mca opal_stacktrace_hang_"),
              ElementsAre("opal_stacktrace_hang_timeout", "opal_stacktrace_hang_action"));
  EXPECT_THAT(complete("rankstack run --mca opal_stacktrace_core "), ElementsAre("all", "distinct", "none"));
  EXPECT_THAT(complete("rankstack run --mca opal_stacktrace_probe sy"), ElementsAre("system"));
  EXPECT_THAT(complete("rankstack run --mca a b printen"), Contains("printenv"));
}

TEST_F(Packaging, CMakeBuildsAProgramAndAComponent) {
  SKIP_WITHOUT("cmake");
  write_file(sandbox.work / "CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.13)
    project(user C)
    find_package(rankstack 99 QUIET)
    if(rankstack_FOUND)
      message(FATAL_ERROR "any version will do")
    endif()
    find_package(rankstack 0.1 REQUIRED)
    add_executable(program ${SOURCE}/test/programs/c_interface.c)
    target_link_libraries(program rankstack::rankstack)
    add_library(rankstack_probe_load MODULE ${SOURCE}/contrib/component/rankstack_probe_load.c)
    set_target_properties(rankstack_probe_load PROPERTIES PREFIX "")
    target_link_libraries(rankstack_probe_load rankstack::component))");
  sandbox.environment["SOURCE"] = source_folder();
  const Outcome made = bash("cmake -B out -DSOURCE=\"$SOURCE\" -DCMAKE_BUILD_TYPE=Debug && cmake --build out");
  ASSERT_EQ(made.exit_code(), 0) << made;
  EXPECT_THAT(sandbox.run({"out/program", "register"}).err, HasSubstr(line_of("c_interface.c", "fault")));
  EXPECT_THAT(bash("rankstack info --mca opal_stacktrace_component_path out").out, HasSubstr("MCA probe: load"));
}

TEST_F(Packaging, ModuleTurnsThePlugInOnAndUnloadingLeavesNothing) {
  SKIP_WITHOUT("modulecmd");
  sandbox.environment["PATH"] = "/usr/bin:/bin";
  sandbox.environment.erase("PKG_CONFIG_PATH");
  sandbox.environment["MODULEPATH"] = share / "rankstack/modulefiles";
  const std::string load = "eval \"$(modulecmd bash load rankstack)\"; ";
  EXPECT_THAT(bash(load + "pkg-config --modversion rankstack && man -w rankstack && rankstack --version").out,
              MatchesRegex("[0-9.]+\n.*/man1/rankstack.1\nrankstack [0-9.]+\n"));
  EXPECT_EQ(bash(load + "eval \"$(modulecmd bash unload rankstack)\"; env | grep -i -e rankstack/ -e component_path -e "
                        "installed | grep -v ^MODULEPATH")
                .out,
            "");
  for (const Mpi mpi : {Mpi::openmpi4, Mpi::openmpi5}) {
    SKIP_WITHOUT(mpi);
    const Words job = Way{mpi}.prepare(sandbox, 2, {build("one_rank.c", mpi), "1"});
    EXPECT_THAT(sandbox.run(Words{"bash", "-c", load + "exec \"$@\"", "-"} + job).err,
                HasSubstr(line_of("one_rank.c", "fault")));
  }
}

}  // namespace
}  // namespace rankstack::test
