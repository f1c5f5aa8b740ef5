// Each format, and each way in which logs get mangled. The logs are generated, from the addresses of a real crash.
#include <fmt/format.h>

#include <deque>
#include <functional>
#include <random>

#include "opal/logs/filter.h"
#include "test/support/logs.h"
#include "util/dwarf/demangle.h"

namespace rankstack::test {
namespace {

struct Frame {
  int number;  // 0 is the trampoline, and 1 the fault
  std::string module;
  std::string symbol;
  uint64_t symbol_offset;
  uint64_t offset;
  uint64_t address;

  std::string glibc(const std::string& gap = " ") const {
    return fmt::format("{}({}+{:#x}){}[{:#x}]", module, symbol, symbol.empty() ? offset : symbol_offset, gap, address);
  }
  std::string name(const std::string& otherwise) const { return symbol.empty() ? otherwise : dwarf::demangle(symbol); }
  std::string base_name() const { return fs::path(module).filename(); }
  uint64_t adjustment() const { return number == 1 ? 0 : 1; }
};

std::string program() { return build("traced.cc", Mpi::none, traced_flags); }

const std::vector<Frame>& real_frames() {
  static const std::vector<Frame> frames = [] {
    std::vector<Frame> read;
    std::istringstream table(Sandbox().run({program(), "table"}).out);
    for (Frame frame{};
         table >> frame.module >> frame.symbol >> std::hex >> frame.symbol_offset >> frame.offset >> frame.address;
         ++frame.number) {
      if (frame.symbol == "-") frame.symbol.clear();
      read.push_back(frame);
    }
    return read;
  }();
  return frames;
}

struct Shape {
  std::string name;
  std::string prefix;  // that the added lines must have
  std::function<std::string(const Frame&)> line;
  bool needs_program = false;
};

std::ostream& operator<<(std::ostream& stream, const Shape& shape) { return stream << shape.name; }

std::string open_mpi(const Frame& frame) { return fmt::format("[n1:04211] [{:2}] {}", frame.number, frame.glibc("")); }

Shape wrapped(const std::string& name, const std::string& prefix) {
  return {name, prefix + "[n1:04211] ", [=](const Frame& frame) { return prefix + open_mpi(frame); }};
}

const std::vector<Shape> shapes{
    {"glibc", "", [](const Frame& f) { return f.glibc(); }},
    {"open_mpi", "[n1:04211] ", open_mpi},
    {"open_mpi_without_prefix", "", [](const Frame& f) { return fmt::format("[{:2}] {}", f.number, f.glibc("")); }},
    {"open_mpi_abort", "[n1:04211] ",
     [](const Frame& f) { return fmt::format("[n1:04211] [{}] func:{}", f.number, f.glibc()); }},
    {"old_glibc", "",
     [](const Frame& f) { return f.symbol.empty() ? fmt::format("{} [{:#x}]", f.module, f.address) : f.glibc(); }},
    {"mpich_under_hydra", "[12] ", [](const Frame& f) { return "[12] " + f.glibc(); }},
    {"mpich_under_srun", "  7: ", [](const Frame& f) { return "  7: " + f.glibc(); }},
    {"mvapich", "[n1:mpi_rank_5][print_backtrace]",
     [](const Frame& f) { return fmt::format("[n1:mpi_rank_5][print_backtrace] {:3}: {}", f.number, f.glibc()); }},
    {"ucx", "", [](const Frame& f) { return fmt::format("{:2}  {}", f.number, f.glibc()); }},
    {"ucx_with_bfd", "",
     [](const Frame& f) {
       const std::string name = f.number == 2 ? "step" : f.name("__sigaction");
       return fmt::format("{:2} {:#018x} {}()  ???:0", f.number, f.offset, name.substr(0, name.find('(')));
     },
     true},
    {"amrex", "",
     [](const Frame& f) { return fmt::format("{:2}: {}\n    wrong() at wrong.cpp:1\n", f.number, f.glibc()); }},
    {"ceph", "",
     [](const Frame& f) {
       if (f.module != program()) return fmt::format(" {}: {}", f.number + 1, f.glibc());
       return fmt::format(" {}: ({}+{:#x}) [{:#x}]", f.number + 1, f.name("()"),
                          f.symbol.empty() ? f.offset : f.symbol_offset, f.address);
     },
     true},
    {"pytorch", "[rank3]: ",
     [](const Frame& f) {
       return fmt::format("[rank3]: frame #{}: {} + {:#x} ({:#x} in {})", f.number, f.name("<unknown function>"),
                          f.symbol.empty() ? f.offset : f.symbol_offset, f.address, f.module);
     }},
    {"address_sanitizer", "    ",
     [](const Frame& f) {
       return fmt::format("    #{} {:#x}  ({}+{:#x})", f.number, f.address - f.adjustment(), f.module,
                          f.offset - f.adjustment());
     }},
    {"thread_sanitizer", "    ",
     [](const Frame& f) {
       return fmt::format("    #{} <null> <null> ({}+{:#x})", f.number, f.base_name(), f.offset - f.adjustment());
     },
     true},
    {"gfortran", "",
     [](const Frame& f) { return fmt::format("#{}  {:#x} in ???", f.number, f.address - f.adjustment()); }, true},
    {"gfortran_4", "", [](const Frame& f) { return fmt::format("#{}  0x{:X}", f.number, f.address - f.adjustment()); },
     true},
    {"intel_fortran", "140: ",
     [](const Frame& f) {
       return fmt::format("140: {:18.17} {:016X}  {:18.17} {:>10}  Unknown", f.base_name(), f.address,
                          f.symbol.empty() ? "Unknown" : f.symbol, "Unknown");
     },
     true},
    {"abseil", "",
     [](const Frame& f) {
       if (f.number == 1) return fmt::format("PC: @ {:#18x}  (unknown)  {}", f.address, f.name(""));
       return fmt::format("    @ {:#18x}  {:9}  {}", f.address, 48, f.name("(unknown)"));
     },
     true},
    wrapped("srun_label", "112: "),
    wrapped("open_mpi_5_tag", "[prterun-n0-3090@1,3]<stderr>: "),
    wrapped("ci_time", "2025-03-04T09:15:02.1234567Z "),
    wrapped("teuthology", "2025-03-04T09:15:02.123 INFO:tasks.ceph.osd.0.n1.stderr:"),
    wrapped("docker_compose", "mpi-1       | "),
    wrapped("xml", "<stderr rank=\"0\">"),
    {"prefix_that_changes", "#12 3.402 ",
     [](const Frame& f) { return fmt::format("#12 3.40{} {}", f.number, f.glibc()); }},
    {"ucx_without_its_handler", "",
     [](const Frame& f) {
       return f.number == 0 ? "[n1:4211 :0:4211] Caught signal 11 (Segmentation fault)"
                            : fmt::format("{:2}  {}", f.number - 1, f.glibc());
     }},
    {"mail_wrapped_at_a_column", "> [n1:04211] ",
     [](const Frame& f) {
       std::string lines;
       for (size_t start = 0; start < open_mpi(f).size(); start += 37) {
         lines += (start == 0 ? "> " : "\n> ") + open_mpi(f).substr(start, 37);
       }
       return lines;
     }},
    wrapped("mail", "> > "),
    {"colours", "(Worker pid=9) [n1:04211] ",
     [](const Frame& f) { return "\033[2m\033[36m(Worker pid=9)\033[0m \033[31m" + open_mpi(f) + "\033[0m"; }},
    {"no_break_spaces", "[n1:04211] ",
     [](const Frame& f) { return fmt::format("[n1:04211]\u00a0[\u00a0{}]\u00a0{}", f.number, f.glibc("\u00a0")); }},
    {"stray_bytes", "[n1:04211] ", [](const Frame& f) { return std::string("\0\x01", 2) + open_mpi(f) + " \t"; }},
    {"tags_inside_lines", "Tue Mar  4 09:15:02 2025[1,1]<stderr>:[n1:04211] ",
     [](const Frame& f) {
       return fmt::format(
           "{0}[1,1]<stderr>:[n1:04211] {0}[1,0]<stderr>:other output\n{0}[1,1]<stderr>:[{1:2}] {0}[1,1]<stderr>:{2}",
           "Tue Mar  4 09:15:02 2025", f.number, f.glibc(""));
     }},
    {"mail_wrapped", "> [n1:04211] ",
     [](const Frame& f) {
       const std::string frame = f.glibc("\n> ");
       return fmt::format("> [n1:04211] [{:2}]\n> {}\n> {}", f.number, frame.substr(0, 8), frame.substr(8));
     }},
};

std::string log_in(const Shape& shape) {
  std::string log;
  for (const Frame& frame : real_frames()) log += shape.line(frame) + "\n";
  return log;
}

class GeneratedLog : public LogTest, public testing::WithParamInterface<Shape> {};

TEST_P(GeneratedLog, GetsTheRightLinesUnderItsOwnPrefix) {
  const Outcome outcome = symbolize(log_in(GetParam()), GetParam().needs_program ? Words{"--exe", program()} : Words{});
  EXPECT_EQ(lines_in(outcome.out, "traced.cc"), traced_lines()) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("\n" + GetParam().prefix + "     exchange() at ")) << outcome;
}

TEST_P(GeneratedLog, GetsNoLineFromARebuiltProgram) {
  const Outcome outcome =
      symbolize(log_in(GetParam()), {"--exe", build("traced.cc", Mpi::none, traced_flags + Words{"-DREBUILT"})});
  EXPECT_THAT(lines_in(outcome.out, "traced.cc"), IsEmpty()) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("rebuilt")) << outcome;
}

INSTANTIATE_TEST_SUITE_P(, GeneratedLog, testing::ValuesIn(shapes), testing::PrintToStringParamName());

using MangledLog = LogTest;

TEST_F(MangledLog, KernelLineIsPlacedByItsMapping) {
  const Frame& fault = real_frames()[1];
  // The program's code is one page, in its second.
  const uint64_t start = fault.address - fault.offset + 0x1000;
  for (const std::string& mapping :
       {fmt::format("{:x}+1000", start), fmt::format("{:x},{:x}+1000", fault.offset, start)}) {
    const std::string log = fmt::format(
        "[ 81.402] traced[42]: segfault at 0 ip {0:016x} sp 00007ffd20a1b370 error 6 in traced[{1}] likely on CPU 1\n"
        "[ 82.730] traps: traced[43] general protection fault ip:{0:x} sp:7ffc93e4d4b0 error:0 in traced[{1}]\n",
        fault.address, mapping);
    EXPECT_THAT(lines_in(symbolize(log, {"--exe", program()}).out, "traced.cc"),
                ElementsAre(traced_lines()[0], traced_lines()[0]));
  }
  const std::string larger =
      fmt::format("traced[42]: segfault at 0 ip {:x} sp 1 error 6 in traced[{:x}+2000]\n", fault.address, start);
  EXPECT_EQ(symbolize(larger, {"--exe", program()}).out, larger);
}

TEST_F(MangledLog, KeepsCrlfAndNeedsNoLastNewline) {
  const std::string log =
      open_mpi(real_frames()[0]) + "\r\n" + open_mpi(real_frames()[1]) + "\r\n" + open_mpi(real_frames()[2]);
  const std::string output = symbolize(log).out;
  EXPECT_THAT(output, HasSubstr(traced_lines()[0] + ":9\r\n"));
  EXPECT_THAT(lines_in(output, "traced.cc"), SizeIs(3));
}

// Open MPI writes the prefix, the number and the frame apart.
TEST_F(MangledLog, OfMixedRanksNeverGetsAWrongLine) {
  std::mt19937 random(7);
  for (int round = 0; round < 30; ++round) {
    std::array<std::deque<std::string>, 3> writes;
    for (size_t rank = 0; rank < writes.size(); ++rank) {
      for (const Frame& frame : real_frames()) {
        writes[rank].insert(writes[rank].end(), {fmt::format("[n1:0421{}] ", rank),
                                                 fmt::format("[{:2}] ", frame.number), frame.glibc("") + "\n"});
      }
    }
    std::string log;
    for (size_t left = 3 * writes[0].size(); left > 0;) {
      std::deque<std::string>& next = writes[random() % writes.size()];
      for (auto burst = 1 + random() % 6; burst > 0 && !next.empty(); --burst, --left, next.pop_front()) {
        log += next.front();
      }
    }
    const Outcome outcome = symbolize(log);
    EXPECT_THAT(lines_in(outcome.out, "traced.cc"),
                AllOf(testing::Each(testing::AnyOfArray(traced_lines())), Contains(traced_lines()[3])))
        << outcome;
  }
}

TEST_F(MangledLog, WithALineOf100MegabytesPassesInBoundedMemory) {
  SKIP_WITHOUT("time");
  write_file(sandbox.work / "tail", "\n" + log_in(shapes[0]));
  const Outcome outcome =
      sandbox.run({"bash", "-c", R"(long() { yes '(+0x12) [0x123456]' | tr -d '\n' | head -c $1; cat tail; }
      peak() { long $1 | command time -f %M -o peak rankstack symbolize 2>/dev/null >out; cat peak; }
      echo $(($(peak 100000000) - $(peak 1000000))); peak 100000000 >/dev/null
      long 100000000 | cmp -n 100000001 - out && tail -n +2 out)"});
  EXPECT_LT(std::stol(outcome.out), 8192);
  EXPECT_EQ(lines_in(outcome.out, "traced.cc"), traced_lines()) << outcome;
}

TEST(FilterProperty, InputIsKeptAndChunkBordersDoNotMatter) {
  const dwarf::SymbolizerOptions options;
  logs::BinaryFinder finder({.programs = {program()}}, options);
  std::mt19937 random(4);
  const auto filtered = [&](std::string_view log, size_t largest_chunk) {
    std::string output;
    logs::Annotator annotator(finder);
    logs::Filter filter(annotator, [&](std::string_view text) { output += text; });
    for (size_t size = 0; !log.empty(); log.remove_prefix(size)) {
      filter.feed(log.substr(0, size = std::min(log.size(), 1 + random() % largest_chunk)));
    }
    filter.finish();
    return output;
  };

  size_t added = 0;
  for (int round = 0; round < 150; ++round) {
    std::string log;
    for (auto parts = random() % 8; parts > 0; --parts) {
      std::string part = log_in(shapes[random() % shapes.size()]);
      for (auto edits = random() % 4; edits > 0; --edits) part[random() % part.size()] = static_cast<char>(random());
      log += part.substr(0, random() % (2 * part.size()));
      log += std::string(random() % 8 == 0 ? logs::longest_line - 2 + random() % 4 : random() % 3000, 'x');
      log += std::string(random() % 40, '\n');
    }
    const std::string whole = filtered(log, SIZE_MAX);
    ASSERT_TRUE(keeps(log, whole)) << round;
    for (const size_t largest_chunk : {7, 5000}) ASSERT_EQ(filtered(log, largest_chunk), whole) << round;
    added += whole.size() - log.size();
  }
  EXPECT_GT(added, 10000);
}

}  // namespace
}  // namespace rankstack::test
