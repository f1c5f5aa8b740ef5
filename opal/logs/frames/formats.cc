#include "opal/logs/frames/formats.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <memory>
#include <utility>

#include "opal/logs/pattern.h"
#include "util/safe/strings.h"

namespace rankstack::logs {
namespace {

using enum AddressRule;

struct Format {
  AddressRule rule;
  // Every such line has these. For a format with addresses, the first must hold one of `rare_pairs`.
  std::array<std::string_view, 2> needles;
  // Its groups are named for the members of LogFrame, and HEX is a run of hex digits.
  const char* pattern;
  bool is_outermost_first = false;
};

constexpr std::array<std::string_view, 4> rare_pairs{"0x", "Un", "gf", "p:"};

// The first that matches counts.
constexpr std::array formats{
    // AddressSanitizer, LeakSanitizer, UBSan; ThreadSanitizer
    Format{adjusted,
           {"+0x", "#"},
           R"(#(?P<number>\d+) +(?:0x(?P<address>HEX) +(?:in (?P<name>.*) )?|.* <null> ))"
           R"(\((?P<module>/.*|[^()]+)\+0x(?P<offset>HEX)\)(?: \(BuildId: (?P<build_id>HEX)\))?$)"},
    Format{adjusted,
           {" 0x", "(<unknown module>)"},
           R"(#(?P<number>\d+) 0x(?P<address>HEX) +\((?P<module><unknown module>)\)$)"},
    // PyTorch
    Format{returns,
           {"+ 0x", "#"},
           R"(frame #(?P<number>\d+): (?:<unknown function>|(?P<symbol>.+)) \+ 0x(?P<offset>HEX) )"
           R"(\(0x(?P<address>HEX) in (?P<module>.+)\)$)"},
    // Ceph
    Format{returns,
           {") [0x"},
           R"( ?(?P<number>\d+): \((?:\(\)|(?P<symbol>.+))\+0x(?P<offset>HEX)\) \[0x(?P<address>HEX)\]$)"},
    // glibc, and so Open MPI, MPICH, MVAPICH, UCX, AMReX and rankstack itself
    Format{returns,
           {"[0x"},
           R"((?P<module>[^\s:()\[\]<>"]+)\((?P<symbol>[^\s()+]*)\+(?:0x)?(?P<offset>HEX)\) ?\[0x(?P<address>HEX)\])"},
    Format{returns, {"[0x"}, R"((?P<module>[^\s:()\[\]<>"]+)(?:\(\) ?)?\[0x(?P<address>[0-9a-f]{6,})\]$)"},
    Format{
        returns, {"[0x"}, R"((?P<module>[^\s:()\[\]<>"]*(?:/|\.so)[^\s:()\[\]<>"]*) \[0x(?P<address>[0-9a-f]{6,})\]$)"},
    Format{returns, {"[0x"}, R"(\[0x(?P<address>HEX)\]$)"},
    // UCX built with BFD
    Format{returns,
           {" 0x0", "()  "},
           R"( ?(?P<number>\d+) 0x(?P<offset>[0-9a-f]{16}) (?P<name>.+)\(\)  (?P<file>.*):(?P<line>\d+)$)"},
    // gfortran
    Format{adjusted, {"  0x", "#"}, R"(#(?P<number>\d+)  0x(?P<address>HEX)(?: in \?\?\?)?$)"},
    Format{named,
           {"  0x"},
           R"(#(?P<number>\d+)  0x(?P<address>HEX) in (?P<name>[^\s(]+))"
           R"((?: at (?P<file>\S+):(?P<line>\d+)(?: \(discriminator \d+\))?)?$)"},
    // glog and Abseil
    Format{exact, {" 0x", "@ "}, R"(PC: @ +0x(?P<address>HEX) +(?:\(unknown\)  |\d+  )?(?:\(unknown\)|(?P<name>.+))$)"},
    Format{returns,
           {" 0x", "@ "},
           R"( {0,4}@ +0x(?P<address>HEX) +(?:\(unknown\)  |\d+  )?(?:\(unknown\)|(?P<name>.+))$)"},
    // Intel Fortran
    Format{returns,
           {"Unknown  "},
           R"((?P<module>[^\s:\]]+) +(?P<address>[0-9A-F]{16})  (?:Unknown|(?P<name>\S+)) +Unknown  \S+$)"},
    Format{named,
           {"  0"},
           R"((?P<module>[^\s:\]]+) +(?P<address>[0-9A-F]{16})  (?P<name>\S+) +(?P<line>\d+)  (?P<file>\S+)$)"},
    // The kernel
    Format{exact,
           {"segfault at "},
           R"([^\s:]+\[\d+\]: segfault at HEX ip (?P<address>HEX) .* in (?P<module>[^\[]+))"
           R"(\[(?:(?P<file_offset>HEX),)?(?P<mapping_start>HEX)\+(?P<mapping_size>HEX)\])"},
    Format{exact,
           {" ip:", "+"},
           R"(traps: .* ip:(?P<address>HEX) .* in (?P<module>[^\[]+))"
           R"(\[(?:(?P<file_offset>HEX),)?(?P<mapping_start>HEX)\+(?P<mapping_size>HEX)\])"},

    // PETSc
    Format{named, {"PETSC ERROR"}, R"(\[\d+\] (?P<name>\w+) line (?P<line>\d+) (?P<file>\S+)$)"},
    Format{named, {"PETSC ERROR"}, R"((?:#(?P<number>\d+) )?(?P<name>\w+)\(\) line (?P<line>\d+) in (?P<file>\S+)$)"},
    // gdb and cuda-gdb, and recent PETSc
    Format{named, {"#"}, R"(#(?P<number>\d+) +(?P<name><signal handler called>)$)"},
    Format{named,
           {"#"},
           R"(#(?P<number>\d+) +(?:0x(?P<address>HEX) in )?(?:\?\?|(?P<name>\S.*?)) ?\((?:[\w@]+=.*)?\))"
           R"((?: at (?P<file>.+):(?P<line>\d+)| from (?P<module>.+))?$)"},
    // A sanitizer that has found the lines itself
    Format{named,
           {" in "},
           R"(#(?P<number>\d+) 0x(?P<address>HEX) in (?P<name>.+) (?P<file>\S+?):(?P<line>\d+)(?::\d+)?$)"},
    // PyTorch's captured traceback
    Format{named, {" from "}, R"(#(?P<number>\d+) (?P<name>.+) from (?P<file>\S+):(?P<line>\d+)$)"},
    // cuda-gdb's own stack
    Format{named, {"| "}, R"((?P<module>[^\s|]+)\| (?:\?\?\?|(?P<name>.+)\(\) \+0xHEX)$)"},
    // Chapel
    Format{named, {".chpl:"}, R"((?P<name>[^\s:]+)\(\) at (?P<file>\S+\.chpl):(?P<line>\d+)$)"},
    // Cray ATP
    Format{named, {"@"}, R"(  (?P<name>[^\s@]+)@(?:0x(?P<address>HEX)|(?P<file>\S+):(?P<line>\d+))$)", true},
    // MPICH's error stack
    Format{named, {"("}, R"((?P<name>(?:P?MPI|internal_)\w*)\((?P<line>\d+)\)\.*: )", true},
};

static_assert(std::ranges::all_of(formats, [](const Format& format) {
  return format.rule == named || std::ranges::any_of(rare_pairs, [&](std::string_view pair) {
           return format.needles[0].find(pair) != std::string_view::npos;
         });
}));

// Compiled when it is first needed.
const Pattern& pattern_of(const Format& format) {
  static std::array<std::unique_ptr<Pattern>, formats.size()> patterns;
  std::unique_ptr<Pattern>& pattern = patterns[&format - formats.data()];
  if (!pattern) {
    std::string text = format.pattern;
    RE2::GlobalReplace(&text, "HEX", "[0-9a-fA-F]+");
    pattern = std::make_unique<Pattern>(text);
  }
  return *pattern;
}

LogFrame to_frame(const Format& format, const Pattern::Groups& groups) {
  const auto text = [&](const char* name) { return std::string(groups[name]); };
  const auto hex = [&](const char* name) { return safe::parse_number<uint64_t>(groups[name], 16); };
  LogFrame frame{.rule = format.rule,
                 .is_outermost_first = format.is_outermost_first,
                 .module = text("module"),
                 .build_id = text("build_id"),
                 .symbol = text("symbol"),
                 .offset = hex("offset"),
                 .address = hex("address"),
                 .name = text("name"),
                 .file = text("file"),
                 .line = safe::parse_number<uint32_t>(groups["line"]).value_or(0),
                 .mapping_start = hex("mapping_start"),
                 .mapping_size = hex("mapping_size"),
                 .file_offset = hex("file_offset"),
                 .number = safe::parse_number<int>(groups["number"])};
  std::ranges::transform(frame.build_id, frame.build_id.begin(), safe::to_lower);
  return frame;
}

bool is_rare_pair(const char* place) {
  return std::ranges::any_of(rare_pairs,
                             [&](std::string_view pair) { return place[0] == pair[0] && place[1] == pair[1]; });
}

// Whether a rare pair starts in the 16 bytes at `place`. One more byte is read.
bool has_rare_pair(const char* place) {
  using Lanes = char __attribute__((vector_size(16)));
  Lanes first;
  Lanes second;
  std::memcpy(&first, place, sizeof first);
  std::memcpy(&second, place + 1, sizeof second);
  Lanes found{};
#pragma GCC unroll 8
  for (const std::string_view pair : rare_pairs) found |= (first == pair[0]) & (second == pair[1]);
  const auto halves = std::bit_cast<std::array<uint64_t, 2>>(found);
  return (halves[0] | halves[1]) != 0;
}

size_t find_rare_pair(std::string_view text, size_t place) {
  while (place + 17 <= text.size() && !has_rare_pair(&text[place])) place += 16;
  for (; place + 1 < text.size(); ++place) {
    if (is_rare_pair(&text[place])) return place;
  }
  return std::string_view::npos;
}

// A bit for each of the bytes that set frames apart from other lines with a hex number.
constexpr auto mark_bits = [] {
  std::array<uint8_t, 256> bits{};
  uint8_t bit = 1;
  for (const char mark : std::string_view("#@()Ug:\033")) bits[mark] = std::exchange(bit, bit << 1);
  bits[0xa0] = bits['\033'];
  return bits;
}();

constexpr uint8_t marks_in(std::string_view text) {
  uint8_t marks = 0;
  for (const char letter : text) marks |= mark_bits[static_cast<uint8_t>(letter)];
  return marks;
}

const auto format_marks = [] {
  std::array<uint8_t, formats.size()> marks{};
  std::ranges::transform(formats, marks.begin(), [](const Format& format) {
    return marks_in(format.needles[0]) | marks_in(format.needles[1]);
  });
  return marks;
}();

bool may_match(const Format& format, std::string_view line, uint8_t line_marks, Wanted wanted) {
  const auto is_there = [&](std::string_view needle) { return line.find(needle) != std::string_view::npos; };
  return (format.rule != named || wanted == Wanted::all) &&
         (format_marks[&format - formats.data()] & ~line_marks) == 0 && std::ranges::all_of(format.needles, is_there);
}

// A colour code may split a needle, and a no-break space from a web page may stand for a space in it. Mail may
// have broken it.
bool may_have_frame(std::string_view line) {
  const uint8_t marks = marks_in(line);
  return (marks & marks_in("\033")) != 0 || line.starts_with('>') ||
         std::ranges::any_of(formats,
                             [&](const Format& format) { return may_match(format, line, marks, Wanted::addresses); });
}

}  // namespace

std::optional<Match> match_frame(std::string_view line, Wanted wanted) {
  const uint8_t marks = marks_in(line);
  for (const Format& format : formats) {
    if (!may_match(format, line, marks, wanted)) continue;
    if (const auto groups = pattern_of(format).find(line)) return Match{to_frame(format, *groups), groups->start};
  }
  return std::nullopt;
}

size_t find_possible_frame(std::string_view text) {
  for (size_t place = find_rare_pair(text, 0); place != std::string_view::npos;) {
    const void* before = memrchr(text.begin(), '\n', place);
    const size_t start = before != nullptr ? static_cast<const char*>(before) - text.begin() + 1 : 0;
    const size_t end = std::min(text.find('\n', place), text.size());
    if (may_have_frame(text.substr(start, end - start))) return start;
    place = find_rare_pair(text, end);
  }
  return std::string_view::npos;
}

}  // namespace rankstack::logs
