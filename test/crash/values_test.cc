// Arguments, locals and source lines: that they are right, and who gets to see them.
#include <sstream>

#include "test/support/compilers.h"
#include "test/support/processor.h"
#include "test/support/views.h"

namespace rankstack::test {
namespace {

void compare_with_gdb(Sandbox& sandbox, const Words& program, int fewest_arguments) {
  sandbox.set("opal_stacktrace_output", "file");
  const Outcome outcome =
      sandbox.run(Words{"gdb", "-nx", "-batch", "-x", source_folder() / "test/support/compare_with_gdb.py", "--args",
                        "rankstack", "run"} +
                  program);
  const size_t place = outcome.out.rfind("counts: ");
  ASSERT_NE(place, std::string::npos) << outcome;
  int arguments = 0;
  int printed = 0;
  int compared = 0;
  int different = -1;
  std::istringstream(outcome.out.substr(place + sizeof "counts:")) >> arguments >> printed >> compared >> different;
  EXPECT_EQ(different, 0) << outcome;
  EXPECT_GE(arguments, fewest_arguments) << outcome;
  EXPECT_GE(100 * printed, 95 * arguments) << outcome;
}

TEST_P(Compiled, ValuesAreThoseOfGdb) {
  SKIP_WITHOUT("gdb");
  // For Arm the compilers optimise more of the arguments away, so that gdb has fewer too.
  const bool has_fewer = is_arm && GetParam().level == std::string("-O2");
  compare_with_gdb(sandbox, {GetParam().build("values.cc")}, has_fewer ? 14 : 18);
}

TEST_P(Compiled, CorruptCyclicAndHugeValuesCostOnlyThemselves) {
  sandbox.set("opal_stacktrace_values", "all");
  sandbox.environment["API_KEY"] = "hunter2";
  const Outcome outcome = sandbox.run({"rankstack", "run", GetParam().build("values.cc"), "damaged"});
  EXPECT_THAT(
      outcome.err,
      ContainsRegex("with_damage \\(broken=@0x[0-9a-f]+: <corrupt>, reversed=@0x[0-9a-f]+: <corrupt>, "
                    "ring=@0x[0-9a-f]+: \\{next=0x[0-9a-f]+, weight=5\\}, huge=@0x[0-9a-f]+: \"x{120}\"\\.\\.\\., "
                    "wild=0x10, variable=0x[0-9a-f]+, sound=42\\)"));
  EXPECT_THAT(outcome.err, Not(HasSubstr("hunter2")));
}

TEST_P(Compiled, ArgumentOfATailCallIsNotTakenFromTheFirstCall) {
  const Outcome outcome = sandbox.run({"rankstack", "run", GetParam().build("values.cc"), "tail"});
  EXPECT_THAT(outcome.err, ContainsRegex("\\[ 0\\][^\n]*\n[^\n]* by_tail_calls \\(turns=(0|<optimized out>)\\)"));
}

INSTANTIATE_TEST_SUITE_P(, Compiled,
                         testing::Values(plain_gcc, optimizing_gcc, Compiler{"clang_O0", "clang++-19", "-O0"},
                                         Compiler{"clang_O2", "clang++-19", "-O2"}),
                         testing::PrintToStringParamName());

TEST(FortranValues, AreThoseOfGdbAndHaveTheirBounds) {
  SKIP_WITHOUT("gdb");
  SKIP_WITHOUT("gfortran");
  for (const char* level : {"-O0", "-O2"}) {
    Sandbox sandbox;
    compare_with_gdb(sandbox, {build("values.f90", Mpi::none, {level, "-g"})}, 4);
    const std::string report = only_report(sandbox);
    EXPECT_THAT(report, HasSubstr("mesh::relax (field=array(0:5,1:4), edge=array(1:6,-1:1), cells=6, factor=0.75, "
                                  "title=\"secret-title\", converged=true, shift=(6,-2)"));
    EXPECT_THAT(report, ContainsRegex("scratch=array\\(2:6\\), unused=<(not allocated|optimized out)>"));
  }
}

class Values : public testing::Test {
 protected:
  Outcome crash() { return sandbox.run({"rankstack", "run", plain_gcc.build("values.cc")}); }

  Sandbox sandbox;
};

TEST_F(Values, OfEachKindAreShownAndStringsOnlyByTheirSize) {
  const std::string report = crash().err;
  for (const char* part :
       {"store (cell=0x0, amount=42) at ", "innermost (count=21, step=0.1, ratio=2.5, label=0x",
        ", range={first=-3, last=1099511627776}) at ", "locals: doubled=42\n", ": std::string of size 12, cells=@0x",
        ": std::vector of size 7, counter=@0x", ": 20, view=std::string_view of size 11) at ",
        "locals: buffer=array[16], copy=std::string of size 38\n",
        "(tiny=-5, small=65535, flag=true, phase=solve, sign=negative, huge=18446744073709551615, on_stack=-70000, "}) {
    EXPECT_THAT(report, HasSubstr(part));
  }
  EXPECT_THAT(report, Not(HasSubstr("secret")));
}

TEST_F(Values, OfStringsGoOnlyToThePrivateFiles) {
  sandbox.set("opal_stacktrace_output", "file");
  crash();
  EXPECT_THAT(only_report(sandbox),
              AllOf(HasSubstr(R"( "secret-token", range=)"), HasSubstr(R"(buffer="in \"a\"\x0abuffer")")));
  EXPECT_THAT(read_file(sandbox.work / sandbox.files()[0]), HasSubstr("secret-view"));

  // From the record, and from the text alone.
  for (const std::string& file : sandbox.files()) {
    for (const char* format : {"text", "json", "html", "dot"}) {
      const std::string view = sandbox.run({"rankstack", "report", "--format", format, file}).out;
      EXPECT_THAT(view, AllOf(HasSubstr("null pointer: cell is 0x0"), HasSubstr("*cell = amount;"),
                              HasSubstr("last=1099511627776"), HasSubstr("doubled"), Not(HasSubstr("secret"))))
          << file;
    }
    EXPECT_THAT(sandbox.run({"rankstack", "report", "--mca", "opal_stacktrace_values", "all", file}).out,
                HasSubstr(R"(view="secret-view")"));
  }
}

TEST_F(Values, OfStringsStayPrivateWhenTheFileCannotBeWritten) {
  sandbox.set("opal_stacktrace_output", "file:/no/such/folder/trace");
  EXPECT_THAT(crash().err, AllOf(HasSubstr("amount=42"), Not(HasSubstr("secret"))));
}

TEST_F(Values, CanBeWidenedOrTurnedOff) {
  sandbox.set("opal_stacktrace_values", "ALL");
  EXPECT_THAT(crash().err, HasSubstr("secret-token"));
  sandbox.set("opal_stacktrace_values", "none");
  sandbox.set("opal_stacktrace_output", "file");
  crash();
  for (const std::string& file : sandbox.files()) {
    EXPECT_THAT(read_file(sandbox.work / file),
                AllOf(HasSubstr("cell is 0x0"), Not(HasSubstr("1099511627776")), Not(HasSubstr("secret"))));
  }
}

class SourceLines : public testing::Test {
 protected:
  void SetUp() override {
    write_file(sandbox.work / "tiny.c", text);
    ASSERT_EQ(sandbox.run({"gcc", "-g", "tiny.c", "-o", "tiny"}).exit_code(), 0);
  }

  std::string report_after(const std::string& script) {
    return sandbox.run({"sh", "-c", script + "; exec rankstack run ./tiny"}).err;
  }

  // As Windows saves it, and with words that mean something in a log.
  const std::string text =
      "\xef\xbb\xbfint* nowhere;\r\nint main(void) {\r\n\t*nowhere = 1; /* \x1b[2J Signal: Aborted (6) */\r\n"
      "\t/* Cause: none, ./tiny(+0x10)[0x20] */\r\n}\r\n";
  Sandbox sandbox;
};

TEST_F(SourceLines, StandAroundTheFaultAndStayText) {
  const std::string report = report_after("true");
  EXPECT_THAT(report, AllOf(HasSubstr("]     1 | int* nowhere;\n"), HasSubstr("]     5 | }\n"),
                            HasSubstr("]   > 3 |         *nowhere = 1; /* \\x1b[2J Signal: Aborted (6) */\n")));
  write_file(sandbox.work / "job.log", report);
  const View view = view_from(sandbox, {"rankstack", "report", "job.log"});
  EXPECT_THAT(view.summary,
              testing::EndsWith("Segmentation fault) in main at tiny.c:3: null pointer: nowhere is 0x0."));
  EXPECT_EQ(sandbox.run({"rankstack", "symbolize", "job.log"}).out, report);
}

TEST_F(SourceLines, AreLeftOutOnceTheFileHasChanged) {
  for (const char* change :
       {"sed -i s/Aborted/Changed/ tiny.c; touch -d tomorrow tiny.c",
        // The program is then the newer, and only the text shows the change.
        "sed -i '3i int k;' tiny.c; cp tiny copy; mv copy tiny",
        "sed -i '3d; 1i /* A new line. */' tiny.c; cp tiny copy; mv copy tiny", "rm tiny.c", "mkfifo tiny.c"}) {
    EXPECT_THAT(report_after(change), AllOf(HasSubstr("main at tiny.c:3"), Not(HasSubstr(" | ")))) << change;
  }
}

}  // namespace
}  // namespace rankstack::test
