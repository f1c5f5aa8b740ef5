// The `rankstack` command, and components built outside the tree.
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "test/support/jobs.h"
#include "test/support/reports.h"

namespace rankstack::test {
namespace {

class Command : public testing::Test {
 protected:
  Outcome rankstack(const Words& arguments) { return sandbox.run(Words{"rankstack"} + arguments); }

  Sandbox sandbox;
};

TEST_F(Command, WrongCallGivesStatus2AndHelpGives0) {
  for (const Words& call : std::vector<Words>{
           {}, {"frobnicate"}, {"run"}, {"run", "--mca", "name"}, {"run", "--bogus", "true"}, {"info", "extra"}}) {
    const Outcome outcome = rankstack(call);
    EXPECT_EQ(outcome.exit_code(), 2) << outcome;
    EXPECT_THAT(outcome.err, Not(IsEmpty()));
  }
  EXPECT_THAT(rankstack({"--help"}).out, HasSubstr("rankstack run ./solver"));
  EXPECT_EQ(rankstack({"run", "--help"}).exit_code(), 0);
}

TEST_F(Command, RunPassesArgumentsUntouched) {
  const Words awkward{"--mca", "a b",   "",   "--help", "-h",        "--",   "info",
                      "run",   "[x,y]", "++", "%%",     "--version", "\"q\""};
  std::string expected;
  for (const std::string& argument : awkward) expected += "<" + argument + ">";
  for (const Words& start : std::vector<Words>{
           {"run"}, {"run", "--"}, {"run", "--mca", "opal_abort_delay", "-1"}, {"run", "--mca", "a", "", "--"}}) {
    EXPECT_EQ(rankstack(start + Words{"printf", "<%s>"} + awkward).out, expected);
  }
}

TEST_F(Command, RunBecomesTheProgramAndKeepsItsStatusAndPreloads) {
  sandbox.environment["LD_PRELOAD"] = "libm.so.6";
  sandbox.environment["ASAN_OPTIONS"] = "verify_asan_link_order=0";
  const Outcome outcome =
      rankstack({"run", "--mca", "btl", "self", "sh", "-c", "echo $$ $OMPI_MCA_btl $LD_PRELOAD; exit 42"});
  EXPECT_EQ(outcome.exit_code(), 42);
  EXPECT_THAT(outcome.out, MatchesRegex(std::to_string(outcome.pid) + " self libm.so.6:/.*/librankstack.so.0\n"));
}

TEST_F(Command, RunGivesTheShellsStatusForWhatItCannotStart) {
  write_file(sandbox.work / "plain", "text");
  write_file(sandbox.work / "job-script", "#!/bin/sh\r\n");
  fs::permissions(sandbox.work / "job-script", fs::perms::owner_all);
  for (const auto& [program, status, reason] : std::vector<std::tuple<std::string, int, std::string>>{
           {"no-such-program", 127, "command not found"},
           {"job-script", 127, "command not found; did you mean ./job-script?"},
           {"./absent", 127, "No such file or directory"},
           {"./job-script", 127, "its interpreter was not found"},
           {"./plain", 126, "Permission denied"},
           {"/", 126, "Permission denied"}}) {
    const Outcome outcome = rankstack({"run", program});
    EXPECT_EQ(outcome.exit_code(), status);
    EXPECT_EQ(outcome.err,
              std::string("rankstack: cannot run ").append(program).append(": ").append(reason).append("\n"));
  }
}

TEST_F(Command, RunSaysThatAStaticProgramCannotBePreloadedAndRunsIt) {
  for (const std::string flag : {"-static", "-static-pie"}) {
    const Outcome outcome = rankstack({"run", build("one_rank.cc", Mpi::none, {flag})});
    EXPECT_EQ(outcome.exit_code(), 0);
    EXPECT_THAT(outcome.err, MatchesRegex("rankstack: [^ ]* is statically linked, [^\n]*\n"));
  }
}

TEST_F(Command, RunSaysThatASetuidProgramCannotBePreloadedAndRunsIt) {
  if (getuid() != 0) GTEST_SKIP() << "making a program that is setuid to another user needs root";
  fs::copy_file("/usr/bin/id", sandbox.work / "id");
  ASSERT_EQ(sandbox.run({"sh", "-c", "chown 65534 id && chmod u+s id"}).exit_code(), 0);
  if (sandbox.run({"./id", "-u"}).out != "65534\n") GTEST_SKIP() << "setuid has no effect in the temporary folder";
  const Outcome outcome = rankstack({"run", "./id", "-u"});
  EXPECT_EQ(outcome.out, "65534\n");
  EXPECT_THAT(outcome.err, MatchesRegex("rankstack: ./id is setuid, [^\n]*\n"));
}

TEST_F(Command, RunTakesSignalNamesAndExportsNumbers) {
  EXPECT_EQ(
      rankstack({"run", "--mca", "opal_signal", "SIGSEGV, abrt:complain,7", "printenv", "OMPI_MCA_opal_signal"}).out,
      "6:complain,7,11\n");
}

TEST_F(Command, RunNamesTheSenderOfASignal) {
  const int pid = sandbox.start({"rankstack", "run", build("surroundings.cc"), "waiting", "ready"});
  ASSERT_TRUE(eventually([&] { return fs::exists(sandbox.work / "ready"); }));
  kill(pid, SIGSEGV);
  const Outcome outcome = sandbox.wait(pid);
  EXPECT_EQ(outcome.signal(), SIGSEGV);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("Sending PID: " + std::to_string(getpid())), HasSubstr("waiting")));
}

TEST_F(Command, PathsWithSpacesWorkThroughBothWaysIn) {
  SKIP_WITHOUT(Mpi::openmpi4);
  sandbox.use(Installation(sandbox.root / "my tools"));
  sandbox.environment["HOME"] = sandbox.root / "my home";
  sandbox.work /= "my run";
  fs::create_directory(sandbox.work);
  fs::copy_file(build("one_rank.c", Mpi::openmpi4), sandbox.work / "my solver");
  sandbox.set("opal_stacktrace_output", "file");
  for (const Way& way : {run_4, plugin_4}) {
    sandbox.run(way.prepare(sandbox, 2, {"./my solver", "1"}));
    EXPECT_THAT(only_report(sandbox),
                AllOf(HasSubstr("/my run/my solver(+0x"), HasSubstr(line_of("one_rank.c", "fault"))));
    for (const std::string& name : report_files(sandbox.work)) fs::remove(sandbox.work / name);
  }
}

TEST_F(Command, InfoShowsEachValueWithItsSource) {
  write_file(sandbox.root / "etc/openmpi-mca-params.conf",
             "opal_stacktrace_core = none\nopal_stacktrace_probe = ^system\n");
  write_file(sandbox.root / "etc/openmpi-mca-params-override.conf", "opal_stacktrace_backtrace = libdw\n");
  write_file(sandbox.home / ".openmpi/mca-params.conf",
             "\nopal_stacktrace_core = Distinct\nopal_stacktrace_timeout = 1\n");
  sandbox.environment["OPAL_SYSCONFDIR"] = sandbox.root / "etc";
  sandbox.set("opal_stacktrace_timeout", "2");
  sandbox.set("opal_stacktrace_output", "none");
  const std::string shown = rankstack({"info", "--parsable", "--mca", "opal_stacktrace_output", "file", "--mca",
                                       "opal_stacktrace_backtrace", "none"})
                                .out;

  const auto has = [](const std::string& name, const std::string& value, const std::string& source) {
    return ContainsRegex(name + ":value:" + value + "\n[^\n]*:source:" + source + "\n");
  };
  EXPECT_THAT(
      shown,
      AllOf(has("enable", "true", "default"), has("probe", "\\^system", "file [^\n]*/etc/openmpi-mca-params.conf:2"),
            has("core", "distinct", "file [^\n]*/.openmpi/mca-params.conf:2"), has("timeout", "2", "environment"),
            has("output", "file", "command line"), has("backtrace", "libdw", "file [^\n]*-override.conf:1")));
  EXPECT_THAT(shown, AllOf(HasSubstr("mca:probe:system:status:available, not selected\n"),
                           HasSubstr("mca:sink:file:status:available, selected\n")));
  EXPECT_THAT(rankstack({"info"}).out,
              AllOf(HasSubstr("MCA backtrace: libdw"), HasSubstr("Segmentation fault (11)"), HasSubstr("gfortran")));
}

TEST_F(Command, ManualHasTheDeclaredParameters) {
  const Outcome table = sandbox.run({source_folder() / "contrib/parameter-table"});
  EXPECT_THAT(table.out, HasSubstr("`opal_stacktrace_probe_system_threshold`"));
  EXPECT_THAT(read_file(source_folder() / "docs/parameters.md"), HasSubstr(table.out));
}

TEST_F(Command, DisableUndoesEnableAndLeavesTheUsersOwnFiles) {
  for (const std::string command : {"enable", "enable", "disable", "disable"}) {
    EXPECT_EQ(rankstack({command}).exit_code(), 0);
  }
  EXPECT_TRUE(fs::is_empty(sandbox.home));

  const fs::path own = sandbox.home / ".openmpi/components/mca_hook_rankstack.so";
  write_file(own, "mine");
  EXPECT_EQ(rankstack({"enable"}).exit_code(), 1);
  EXPECT_EQ(rankstack({"disable"}).exit_code(), 1);
  EXPECT_EQ(read_file(own), "mine");
}

// The real Open MPI, with its component folder moved into the sandbox.
TEST_F(Command, EnableForTheSystemUsesOpenMpisOwnFolder) {
  SKIP_WITHOUT(Mpi::openmpi4);
  const std::string real =
      sandbox.run({"sh", "-c", "ompi_info --path pkglibdir --parsable | cut -d: -f3 | tr -d '\\n'"}).out;
  const fs::path moved = sandbox.root / "components";
  fs::copy(real, moved, fs::copy_options::recursive);
  sandbox.environment["OPAL_PKGLIBDIR"] = moved;
  ASSERT_THAT(sandbox.run({"ompi_info", "--path", "pkglibdir"}).out, HasSubstr(moved.native()));

  const Words job = Way{Mpi::openmpi4}.prepare(sandbox, 1, {build("one_rank.c", Mpi::openmpi4), "0"});
  EXPECT_EQ(rankstack({"enable", "--system"}).exit_code(), 0);
  EXPECT_THAT(sandbox.run(job).err, HasSubstr(line_of("one_rank.c", "fault")));
  EXPECT_EQ(rankstack({"disable", "--system"}).exit_code(), 0);
  EXPECT_THAT(sandbox.run(job).err, Not(HasSubstr(line_of("one_rank.c", "fault"))));
  EXPECT_TRUE(fs::is_empty(sandbox.home));
}

TEST_F(Command, ExampleComponentBuildsAgainstThePrefixAndAddsItsLine) {
  for (const std::string name : {"Makefile", "rankstack_probe_load.c"}) {
    fs::copy_file(source_folder() / "contrib/component" / name, sandbox.work / name);
  }
  const Outcome made = sandbox.run({"make", "CFLAGS=-std=c99 -Wall -Wextra -Wpedantic -Werror"});
  ASSERT_EQ(made.exit_code(), 0) << made;
  sandbox.set("opal_stacktrace_component_path", ".");
  EXPECT_THAT(rankstack({"info"}).out,
              AllOf(HasSubstr("MCA probe: load"), HasSubstr("opal_stacktrace_probe_load_percent")));

  const auto crash = [&](const std::string& percent, const std::string& probes) {
    return rankstack({"run", "--mca", "opal_stacktrace_probe_load_percent", percent, "--mca", "opal_stacktrace_probe",
                      probes, build("surroundings.cc"), "changed_folder"})
        .err;
  };
  EXPECT_THAT(crash("0", "system,load"), HasSubstr("] load: the load is "));
  EXPECT_THAT(crash("100000", "load"), Not(HasSubstr("load: ")));
  EXPECT_THAT(crash("0", "^load"), Not(HasSubstr("load: ")));
}

TEST_F(Command, ComponentThatCannotBeLoadedIsSkippedWithItsReason) {
  write_file(sandbox.work / "rankstack_text.so", "not a library");
  fs::copy_file(build("library.c", Mpi::none, {"-shared", "-fPIC"}), sandbox.work / "rankstack_empty.so");
  sandbox.set("opal_stacktrace_component_path", "absent:.:" + unruly_component("probe", {"-DCRASH_AT_LOAD"}));
  const Outcome outcome = rankstack({"run", build("one_rank.cc"), "0"});
  EXPECT_EQ(count(outcome.err, "rankstack: "), 4) << outcome;
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("absent: No such file"), HasSubstr("rankstack_text.so: "),
                    HasSubstr("does not define rankstack_component_entry"), HasSubstr("loading it crashed (Aborted)"),
                    HasSubstr(line_of("one_rank.cc", "fault"))));
}

TEST_F(Command, LoadedComponentsGoByPriorityAndQuery) {
  sandbox.set("opal_stacktrace_component_path", unruly_component("backtrace") + ":" + unruly_component("probe"));
  const Words crash{"run", build("one_rank.cc"), "0"};
  EXPECT_THAT(rankstack(crash).err,
              AllOf(HasSubstr(line_of("one_rank.cc", "call")), HasSubstr("it knows only leaf functions"),
                    HasSubstr("] unruly: saw\\x0aSIGSEGV\n")));

  sandbox.set("opal_stacktrace_backtrace_unruly_does", "decline");
  sandbox.set("opal_stacktrace_probe_unruly_does", "decline");
  EXPECT_THAT(rankstack(crash).err, AllOf(HasSubstr("_start"), Not(HasSubstr("unruly"))));
  EXPECT_THAT(rankstack({"info", "--parsable"}).out,
              HasSubstr("mca:probe:unruly:status:unavailable: it was told to\n"));
}

}  // namespace
}  // namespace rankstack::test
