// Each cause gets its words, whatever built the program; what only looks like it gets no line.
#include <unistd.h>

#include <csignal>
#include <span>

#include "test/support/compilers.h"
#include "test/support/processor.h"
#include "test/support/views.h"

namespace rankstack::test {
namespace {

struct Crash {
  const char* name;
  const char* cause;  // a pattern for all of it; empty if there must be none
  const char* thrown_at = nullptr;
};

constexpr std::array crashes{
    Crash{"null_this", "null pointer: this is 0x0, and Device::attributes lies at offset 0x20"},
    Crash{"null_beside_another", "null pointer: device is 0x0, and Device::flags\\[1\\] lies at offset 0x8"},
    Crash{"null_member", "null pointer: device->next is 0x0, and Device::flags\\[1\\] lies at offset 0x8"},
    Crash{"null_array", "null pointer: cells is 0x0, in a write at offset 0x800000"},
    Crash{"null_global", "null pointer: nowhere is 0x0"},
    Crash{"null_around_member", "null pointer: port is 0x0, and Port::errors.count lies at offset 0x8"},
    Crash{"null_for_libc", "null pointer: (target|cells) is 0x0(, in a write at offset 0x[0-9a-f]+)?"},
    Crash{"null_row", "null pointer: rows\\[...\\] is 0x0, in a write at offset 0x38"},
    Crash{"null_then_stepped", "null pointer: (end is|end was|a write at) 0x0"},
    Crash{"irregular_recursion",
          "stack overflow: .*; the recursion of walk\\(unsigned int\\) is [0-9]{5,} frames deep"},
    Crash{"small_pointer", ""},
    Crash{"wild_pointer", ""},
    Crash{"wild_index", ""},
    Crash{"null_call", "call through a bad pointer: callback is 0x0, a null pointer"},
    Crash{"call_into_data", "call through a bad pointer: callback is 0x[0-9a-f]+, which is data and not code"},
    Crash{"call_of_garbage", "call through a bad pointer: callback is 0x4141414141414141, which is not mapped"},
    Crash{"wild_return", ""},
    Crash{"write_to_literal", "write to read-only memory: 0x[0-9a-f]+ lies in a read-only part of /.*/causes"},
    Crash{"write_to_forbidden_page", ""},
    Crash{"past_mapping", "address just past a mapping: a write 160 bytes past the end of [-0-9a-fx]+ \\(4.0 KiB\\)"},
    Crash{"far_past_mapping", ""},
    Crash{"file_cut_short", "mapped file cut short: /.*/field.dat has 100 bytes, and a read was at offset 5000"},
    Crash{"raised_bus_error", ""},
    Crash{"raised_arithmetic_error", ""},
    Crash{"foreign_instruction", is_arm ? "illegal instruction: it needs SME, which this processor lacks"
                                        : "illegal instruction: it needs (XOP|AVX-512.*), which this processor lacks"},
    Crash{"trap", ""},
    Crash{"failed_assert",
          "failed assertion: .*causes.cc:[0-9]+: .* Assertion `sink == 1 && \"no such cell\"' failed."},
    Crash{"abort_after_old_assert", ""},
    Crash{"double_free", "failed check in glibc: free\\(\\): double free detected.*"},
    Crash{"uncaught", "uncaught exception MeshError, .*; what\\(\\): cell 12\\\\x0ais inverted", "check_mesh"},
    Crash{"uncaught_number", "uncaught exception int, first thrown in uncaught_number[^;]*"},
    Crash{"uncaught_with_broken_what", "uncaught exception BrokenError, [^;]*"},
    Crash{"rethrown", "uncaught exception std::out_of_range, .*; what\\(\\): vector::_M_range_check.*", "rethrown"},
    Crash{"rethrown_on_another_thread", "uncaught exception MeshError, .*", "check_mesh"},
    Crash{"never_thrown", "uncaught exception std::runtime_error; what\\(\\): made"},
    Crash{"through_noexcept", "uncaught exception MeshError, .*", "check_mesh"},
    Crash{"abort_in_handler", ""},
    Crash{"terminate_after_catch", ""},
    Crash{"sent_by_child", "signal sent from outside, by pid [0-9]+ \\(assassin\\)"},
    Crash{"sent_by_itself", ""},
};

constexpr std::array arithmetic_traps{
    Crash{"divide_by_zero", "integer division by zero"},
    Crash{"divide_overflow", "integer overflow in a division.*"},
    Crash{"real_overflow", "floating-point trap: overflow"},
};

std::string cause_in(const Outcome& outcome) {
  EXPECT_EQ(count_reports(outcome.err), 1) << outcome;
  constexpr std::string_view label = "] Cause: ";
  const size_t start = outcome.err.find(label);
  if (start == std::string::npos) return {};
  return outcome.err.substr(start + label.size(), outcome.err.find('\n', start) - start - label.size());
}

void expect_causes(Sandbox& sandbox, const std::string& program, std::span<const Crash> cases) {
  for (const auto& [name, pattern, thrown_at] : cases) {
    const Outcome outcome = sandbox.run({"rankstack", "run", program, name});
    const std::string cause = cause_in(outcome);
    EXPECT_NE(outcome.signal(), 0) << name;
    EXPECT_THAT(cause, MatchesRegex(pattern)) << name << '\n' << outcome;
    EXPECT_LT(count(outcome.err, "\n"), 70) << outcome;
    EXPECT_FALSE(cause.ends_with("end is 0x0") && outcome.err.find("(end=0x8)") != std::string::npos) << outcome;
    if (thrown_at != nullptr) {
      EXPECT_THAT(cause, ContainsRegex(", first thrown in [^;]*" + line_of("causes.cc", thrown_at) + ";")) << name;
    }
  }
}

TEST_P(Compiled, CrashesGetTheirCauseAndLookAlikesNone) {
  expect_causes(sandbox, GetParam().build("causes.cc"), crashes);
}

TEST_P(Compiled, ArithmeticTrapsGetTheirCause) {
  if (!why_arithmetic_cannot_trap.empty()) GTEST_SKIP() << why_arithmetic_cannot_trap;
  expect_causes(sandbox, GetParam().build("causes.cc"), arithmetic_traps);
}

TEST_P(Compiled, MemberIsNamedThoughAnotherUnitDescribesItsClass) {
  sandbox.run({"sh", "-c", "$0 $1 -g -DDEFINING -c $2 -o defining.o && $0 $1 -g $2 defining.o -o split",
               GetParam().command, GetParam().level, source_folder() / "test/programs/split_class.cc"});
  EXPECT_EQ(cause_in(sandbox.run({"rankstack", "run", "./split"})),
            "null pointer: missing is 0x0, and Grid::cells lies at offset 0x10");
}

TEST(Cause, OfAFullSharedMemoryIsNotAFileCutShort) {
  if (getuid() != 0) GTEST_SKIP() << "a /dev/shm of its own needs root";
  const Outcome outcome =
      Sandbox().run({"unshare", "--mount", "sh", "-c",
                     "mount -t tmpfs -o size=64k small /dev/shm && exec rankstack run $0 shared_memory_full",
                     optimizing_gcc.build("causes.cc")});
  EXPECT_EQ(cause_in(outcome),
            "/dev/shm is full, at 64.0 KiB: there was no room for a page of the mapped file /dev/shm/segment");
}

// Only a privileged process may reach the file through /proc/PID/map_files.
TEST(Cause, OfADeletedFileCutShortNeedsNoPrivilege) {
  const Words lower = getuid() == 0 ? Words{"setpriv", "--bounding-set=-sys_admin,-checkpoint_restore"} : Words();
  const Words crash{"rankstack", "run", optimizing_gcc.build("causes.cc"), "file_cut_short", "deleted"};
  EXPECT_THAT(cause_in(Sandbox().run(lower + crash)),
              MatchesRegex("mapped file cut short: .*field.dat has 100 bytes.*"));
}

TEST(Cause, IsFoundWithoutDebugInformation) {
  Sandbox sandbox;
  sandbox.run({"strip", "-o", "bare", optimizing_gcc.build("causes.cc")});
  const auto cause_of = [&](const char* name) { return cause_in(sandbox.run({"rankstack", "run", "./bare", name})); };
  EXPECT_EQ(cause_of("null_this"), "null pointer: a read at offset 0x20 from 0x0");
  EXPECT_EQ(cause_of("small_pointer"), "");
  EXPECT_THAT(cause_of("uncaught"), ContainsRegex("MeshError, first thrown in \\?\\? \\(bare\\+0x[0-9a-f]+\\); what"));
}

TEST(Cause, OfAnExceptionNeedsOnlyThePlugInAndReachesTheVerdict) {
  SKIP_WITHOUT(Mpi::openmpi4);
  Sandbox sandbox;
  const Outcome outcome = sandbox.run(plugin_4.prepare(sandbox, 1, {build("causes.cc", Mpi::openmpi4), "rethrown"}));
  EXPECT_THAT(cause_in(outcome), testing::StartsWith("uncaught exception std::out_of_range; what(): vector::"));
  write_file(sandbox.work / "job.log", outcome.err);
  EXPECT_THAT(view_from(sandbox, {"rankstack", "report", "job.log"}).summary,
              HasSubstr(": uncaught exception std::out_of_range"));
}

TEST(Cause, ThatDiffersOnlyInItsAddressDoesNotSplitAGroup) {
  SKIP_WITHOUT(Mpi::openmpi4);
  Sandbox sandbox;
  sandbox.set("opal_stacktrace_output", "file");
  sandbox.run(plugin_4.prepare(sandbox, 3, {build("causes.cc", Mpi::openmpi4), "write_to_literal"}));
  const View view = view_from(sandbox);
  EXPECT_THAT(view.summary, AllOf(HasSubstr(": write to read-only memory: 0x"), Not(HasSubstr(" ways"))));
  EXPECT_EQ(count(view.outcome.out, R"("cause":true)"), 1) << view;
}

TEST(Throws, ThatAreCaughtWorkOnAnyStackAndWithAnyRuntime) {
  SKIP_WITHOUT("clang++-19");
  const Words link_agent{"-L" + installed().libdir.native(), "-Wl,--no-as-needed,-rpath," + installed().libdir.native(),
                         "-lrankstack"};
  for (const std::string& program : {build("throws.cc"), build("throws.cc", Mpi::none, {"-O1", "-fsanitize=address"}),
                                     build("throws.cc", Mpi::none, {"-O1", "-fsanitize=address"}, "clang++-19"),
                                     build("throws.cc", Mpi::none, Words{"-static-libstdc++"} + link_agent)}) {
    const Outcome outcome = Sandbox().run({"rankstack", "run", program});
    EXPECT_EQ(outcome.exit_code(), 0) << outcome;
    EXPECT_EQ(outcome.out, "caught 8002\n");
  }
}

}  // namespace
}  // namespace rankstack::test
