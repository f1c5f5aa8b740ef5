// Settings, parameter files, selections and signal lists.
#include "mca/base/parameters.h"

#include "mca/base/built_in.h"
#include "mca/base/parameter_file.h"
#include "mca/base/selection.h"
#include "mca/base/signal_list.h"
#include "test/support/reports.h"

namespace rankstack::test {
namespace {

using namespace std::string_literals;
namespace declared = mca::declared;

class Parameters : public testing::Test {
 protected:
  void set(std::string_view name, std::string_view value, mca::Source source = mca::Source::environment) {
    settings->set({name, value, source}, complain);
  }

  void read(const std::string& text) {
    settings = std::make_unique<mca::Settings>();
    write_file(scratch_folder() / "params.conf", text);
    mca::read_parameter_file((scratch_folder() / "params.conf").c_str(), mca::Source::file, *settings, complain);
  }

  mca::Parameters parameters() const { return {*settings, registry}; }

  std::unique_ptr<mca::Settings> settings = std::make_unique<mca::Settings>();
  mca::Registry registry = mca::agent_registry();
  Words complaints;
  std::function<void(std::string_view)> complain = [this](std::string_view text) { complaints.emplace_back(text); };
};

TEST_F(Parameters, EveryDefaultIsValid) {
  parameters().for_each(
      [&](const mca::Parameter& parameter) { set(parameter.declared.name, parameter.declared.default_value); });
  EXPECT_GT(settings->all().size(), declared::all.size());
  parameters().check(complain);
  EXPECT_THAT(complaints, IsEmpty());
}

TEST_F(Parameters, StrongerSourceWinsInAnyOrder) {
  set("opal_stacktrace_timeout", "3", mca::Source::command_line);
  set("opal_stacktrace_timeout", "2", mca::Source::environment);
  EXPECT_EQ(parameters().integer(declared::timeout), 3);
  set("opal_stacktrace_timeout", "4", mca::Source::override_file);
  EXPECT_EQ(parameters().integer(declared::timeout), 4);
}

TEST_F(Parameters, BooleansAreReadAsPeopleWriteThem) {
  for (const char* no : {"0", "false", "FALSE", " No ", "off", "disabled", "f"}) {
    set("opal_stacktrace_enable", no);
    EXPECT_FALSE(parameters().flag(declared::enable)) << no;
  }
  for (const char* yes : {"1", "2", "True", "yes", "ON"}) {
    set("opal_stacktrace_enable", yes);
    EXPECT_TRUE(parameters().flag(declared::enable) && !parameters().is_bad(declared::enable)) << yes;
  }
}

TEST_F(Parameters, BadValueFallsToTheDefault) {
  const std::vector<std::pair<const mca::Parameter*, Words>> bad{
      {&declared::timeout, {"0", "-1", "1.5", "10s", "", "99999999999999999999"}},
      {&declared::enable, {"maybe", ""}},
      {&declared::core, {"some"}},
      {&declared::output, {"files", "stdout:x", ":x"}},
      {&declared::backtrace, {"gdb", "libdw,^execinfo", "^gdb", "libdw,,none", "libdw none"}},
      {&declared::signal, {"SIGSEGV", "99", "9", "19", "0", "-1", "33", "11,", ",11", "11:foo", "11 6"}}};
  for (const auto& [parameter, values] : bad) {
    for (const std::string& value : values) {
      set(parameter->declared.name, value);
      EXPECT_TRUE(parameters().is_bad(*parameter)) << value;
      EXPECT_EQ(parameters().text(*parameter), parameter->declared.default_value);
    }
  }
  parameters().check(complain);
  EXPECT_THAT(complaints, AllOf(SizeIs(bad.size()), testing::Each(HasSubstr("Valid values: "))));
}

TEST_F(Parameters, FileIsReadAsPeopleSaveIt) {
  for (const std::string text :
       {"opal_stacktrace_output = file:My Run\n", "opal_stacktrace_output=file:My Run",
        "\xef\xbb\xbfopal_stacktrace_output = file:My Run\r\n", "btl = self\ropal_stacktrace_output = file:My Run\r",
        " \tOPAL_STACKTRACE_OUTPUT\t=\tfile:My Run \t\n", "opal_stacktrace_output = \"file:My Run\"  # why\n",
        "opal_stacktrace_output = file:My Run # why\n", "export OMPI_MCA_opal_stacktrace_output='file:My Run'\n",
        "-x A=b --mca btl self -mca opal_stacktrace_output \"file:My Run\"\n",
        "opal_stacktrace_output = none\nopal_stacktrace_output = file:My Run\n",
        "/* a */ opal_stacktrace_output = file:My Run\n/*\nopal_stacktrace_output = none\n*/\n",
        "opal_stacktrace_output = file:My Run\n# opal_signal = 6\n// opal_signal = 6\n"}) {
    read(text);
    EXPECT_EQ(parameters().text(declared::output), "file:My Run") << text;
    EXPECT_THAT(settings->all(), SizeIs(1)) << text;
  }
  EXPECT_THAT(complaints, IsEmpty());
}

TEST_F(Parameters, FileThatCannotBeUnderstoodIsNamedWithTheCause) {
  read("btl self\nopal_stacktrace_output: file\n");
  read("\xff\xfeo\0p\0a\0l\0"s);
  read("opal_stacktrace_output = file:" + std::string(20000, 'x') + "\nopal_stacktrace_timeout = 5\n");
  EXPECT_EQ(parameters().integer(declared::timeout), 5);
  read(std::string(2 << 20, '#'));
  EXPECT_THAT(complaints, ElementsAre(ContainsRegex("line 2 of .*params.conf: write it as"), HasSubstr("UTF-16"),
                                      HasSubstr("longer than 4095 bytes"), HasSubstr("larger than")));
}

TEST_F(Parameters, TooManySettingsAreRefusedAndTheFirstKept) {
  set("opal_stacktrace_timeout", "5");
  for (size_t count = 0; count < mca::Settings::most_settings; ++count) {
    set("opal_stacktrace_" + std::to_string(count), "x");
  }
  EXPECT_THAT(complaints, ElementsAre(HasSubstr("more than 128 settings")));
  EXPECT_EQ(parameters().integer(declared::timeout), 5);
}

TEST(Selection, IncludesOrExcludesByName) {
  const auto chosen = [](std::string_view text) {
    Words names;
    const mca::Registry registry = mca::agent_registry();
    for (const mca::Component& component : registry.of("backtrace")) {
      if (mca::Selection(text).includes(component.name())) names.emplace_back(component.name());
    }
    return names;
  };
  EXPECT_THAT(chosen("ALL"), ElementsAre("libdw", "libunwind", "execinfo", "none"));
  EXPECT_EQ(chosen(""), chosen("all"));
  EXPECT_THAT(chosen("execinfo, LibDW"), ElementsAre("libdw", "execinfo"));
  EXPECT_THAT(chosen("^libdw,none"), ElementsAre("libunwind", "execinfo"));
}

TEST(SignalList, IsWrittenBackInOpenMpisForm) {
  const auto rewritten = [](std::string_view text) {
    const auto list = mca::parse_signal_list(text, mca::SignalNames::accepted);
    return list ? std::string(safe::Message(*list).view()) : "bad";
  };
  EXPECT_EQ(rewritten("11:COMPLAIN, 6,64"), "6,11:complain,64");
  EXPECT_EQ(rewritten("sigbus,FPE"), "7,8");
  EXPECT_EQ(rewritten(""), "");
  EXPECT_EQ(rewritten("SIGKILL"), "bad");
}

}  // namespace
}  // namespace rankstack::test
