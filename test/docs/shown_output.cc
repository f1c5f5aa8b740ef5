#include "test/docs/shown_output.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>

namespace rankstack::test {
namespace {

std::string pattern_for(re2::StringPiece line) {
  struct StandIn {
    RE2 shown;
    const char* printed;
  };
  static const std::array<StandIn, 6> stand_ins{{{R"(\.\.\.)", ".*"},
                                                 {"n1[78]", R"([\w-]+)"},
                                                 {"/work/", R"((?:\S*/)?)"},
                                                 {"0x[0-9a-f]{4,}", "0x[0-9a-f]+"},
                                                 {"[0-9]{5,}", "[0-9]+"},
                                                 {" +", " +"}}};
  std::string pattern;
  RE2::Consume(&line, " *");
  while (!line.empty()) {
    const auto* const found =
        std::ranges::find_if(stand_ins, [&](const StandIn& each) { return RE2::Consume(&line, each.shown); });
    if (found != stand_ins.end()) {
      pattern += found->printed;
    } else {
      pattern += RE2::QuoteMeta(line.substr(0, 1));
      line.remove_prefix(1);
    }
  }
  return pattern;
}

}  // namespace

std::string first_missing_line(const Words& shown, const std::string& printed) {
  re2::StringPiece rest(printed);
  for (const std::string& line : shown) {
    if (line.empty() || line == "...") continue;
    // Whole words, so that line 2 does not pass for line 27.
    if (!RE2::FindAndConsume(&rest, RE2(R"((?:^|\s))" + pattern_for(line) + R"((?:\s|$))"))) return line;
  }
  return "";
}

}  // namespace rankstack::test
