// Formats that have names of their own pass through the filter, and are read into the record.
#include <fmt/format.h>

#include "opal/logs/records/log_records.h"
#include "test/support/logs.h"
#include "util/dwarf/demangle.h"

namespace rankstack::test {
namespace {

class NamedFormat : public LogTest {
 protected:
  // Each stack as "RANK: function file:line < caller ...".
  Words stacks_in(const std::string& log) {
    EXPECT_EQ(symbolize(log).out, log);
    logs::LogReader reader;
    reader.feed(log);
    Words stacks;
    for (const record::Record& record : logs::make_records(reader.finish(), {})) {
      const record::Process& process = record.processes.at(0);
      for (const record::Thread& thread : process.threads) {
        Words frames;
        for (const record::Frame& frame : record.stacks[thread.stack].frames) frames.push_back(describe(frame));
        stacks.push_back(fmt::format("{}: {}", process.rank.value_or(-1), fmt::join(frames, " < ")));
      }
    }
    return stacks;
  }

  static std::string describe(const record::Frame& frame) {
    if (frame.source.frames.empty()) return frame.is_signal_return ? "signal" : "?";
    const dwarf::SourceFrame& source = frame.source.frames[0];
    return source.line == 0
               ? source.function
               : fmt::format("{} {}:{}", source.function, fs::path(source.file).filename().native(), source.line);
  }
};

TEST_F(NamedFormat, OfARealGdb) {
  SKIP_WITHOUT("gdb");
  const std::string log = sandbox
                              .run({"gdb", "-nx", "-batch", "-ex", "set width 40", "-ex", "run", "-ex", "bt",
                                    build("traced.cc", Mpi::none, traced_flags)})
                              .out;
  const Words lines = traced_lines();
  EXPECT_THAT(stacks_in(log), ElementsAre(fmt::format("-1: halo::pack {} < exchange {} < step {} < main {}", lines[0],
                                                      lines[1], lines[2], lines[3])))
      << log;
}

// The rest are written by hand, in each tool's shape.
TEST_F(NamedFormat, OfGdbUnderMpirun) {
  EXPECT_THAT(stacks_in("STACK TRACE FOR PROC [[4242,1],6] (n1, PID 77)\n"
                        "\tThread 2 (Thread 0x7f00 (LWP 78)):\n"
                        "\t#0  0x00007f31c050e21e in ?? () from /lib/libc.so.6\n"
                        "\t#1  <signal handler called>\n"
                        "\t#2  Mesh<float>::operator() (this=0x10, label=0x20 \"a (b)\",\n"
                        "\t    depth=3) at mesh.cc:8\n"
                        "\tThread 1 (Thread 0x7f01 (LWP 77)):\n"
                        "\t#0  0x0000000000401000 in main ()\n"),
              ElementsAre("6: main", "6: ? < signal < Mesh<float>::operator() mesh.cc:8"));
}

TEST_F(NamedFormat, OfCudaGdb) {
  EXPECT_THAT(stacks_in("#0  0x00007f6e337ac360 in fetch(int const*, long) () at /src/k.cu:5\n"
                        "#1  0x00007f6e337ac290 in nested<<<(4,1,1),(64,1,1)>>> () at /src/k.cu:6\n"),
              ElementsAre("-1: fetch(int const*, long) k.cu:5 < nested<<<(4,1,1),(64,1,1)>>> k.cu:6"));
  EXPECT_THAT(stacks_in("cuda-gdb| on_fault() +0x10\n…ibthread.so| ???\n"), ElementsAre("-1: on_fault < ?"));
}

TEST_F(NamedFormat, OfChapel) {
  EXPECT_THAT(
      stacks_in("sim.chpl:4: error: out of bounds\nStacktrace\n\nrelax() at sim.chpl:4\nmain() at sim.chpl:30\n"),
      ElementsAre("-1: relax sim.chpl:4 < main sim.chpl:30"));
}

TEST_F(NamedFormat, OfPetscInEachRelease) {
  EXPECT_THAT(stacks_in("[0]PETSC ERROR: [0] VecSet line 5 /p/vec.c\n[4]PETSC ERROR: #1 VecSet() line 9 in /p/vec.c\n"
                        "[9]PETSC ERROR: #1 VecSet() at /p/vec.c:9\n[0]PETSC ERROR: [0] Solve line 2 /p/ksp.c\n"),
              ElementsAre("0: VecSet vec.c:5 < Solve ksp.c:2", "4: VecSet vec.c:9", "9: VecSet vec.c:9"));
}

TEST_F(NamedFormat, OfCrayAtpIsTurnedRound) {
  EXPECT_THAT(stacks_in("ATP Stack walkback for Rank 11 starting:\n  main@sim.c:3\n  relax@0x401abc\nATP Stack "
                        "walkback for Rank 11 done\n"),
              ElementsAre("11: relax < main sim.c:3"));
}

TEST(Demangling, KnowsCxxAndRustAndLeavesTheRest) {
  EXPECT_EQ(dwarf::demangle("_ZN4grid5relaxEPdi"), "grid::relax(double*, int)");
  EXPECT_EQ(dwarf::demangle("_ZN4grid9Mesh$LT$T5relax17h0123456789abcdefE"), "grid::Mesh<T::relax");
  EXPECT_EQ(dwarf::demangle("_RNvNtCs1234_4grid4mesh5relax"), "grid::mesh::relax");
  for (const char* plain : {"f", "main", "_Zbroken", "__grid_MOD_relax"}) EXPECT_EQ(dwarf::demangle(plain), plain);
}

}  // namespace
}  // namespace rankstack::test
