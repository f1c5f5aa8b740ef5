#include "opal/logs/frames/prefixes.h"

#include <algorithm>

#include "opal/logs/pattern.h"
#include "util/safe/strings.h"

namespace rankstack::logs {

std::string clean_line(std::string_view line) {
  static const Pattern controls(R"(\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0a-\x1f\x7f]|^\xef\xbb\xbf)");
  static const RE2 no_break_space(R"(\xc2\xa0)", RE2::Latin1);
  line = safe::first(line, line.find_last_not_of(safe::white_space) + 1);
  const bool is_plain = std::ranges::all_of(line, [](char letter) { return letter >= ' ' && letter < 0x7f; });
  if (is_plain) return std::string(line);
  std::string clean = controls.erase_from(line);
  RE2::GlobalReplace(&clean, no_break_space, " ");
  clean.resize(clean.find_last_not_of(safe::white_space) + 1);
  return clean;
}

TaggedLine split_at_tags(std::string_view line) {
  static const Pattern tag(R"((?P<time>[A-Z][a-z]{2} [A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d \d{4})?)"
                           R"((?:\[[^\[\]\s]*\d\](?:\[[^\[\]\s]+:\d+\])?)?<std(?:err|out)>:?)");
  auto found = line.find("<std") != std::string_view::npos ? tag.find(line) : std::nullopt;
  if (!found) return {{}, {{{}, line}}};

  TaggedLine tagged{line.substr(0, found->start + (*found)["time"].size()), {}};
  while (found) {
    const size_t tag_start = found->start + (*found)["time"].size();
    const size_t text_start = found->end;
    found = tag.find(line, text_start);
    tagged.pieces.push_back({line.substr(tag_start, text_start - tag_start),
                             line.substr(text_start, (found ? found->start : line.size()) - text_start)});
  }
  return tagged;
}

std::string stream_of(std::string_view prefix) {
  static const Pattern times(R"(\d{4}-\d\d-\d\d|\d\d?:\d\d:\d\d(?:[.,]\d+)?|\[ *\d+\.\d+\])");
  std::string stream = times.erase_from(prefix);
  std::erase_if(stream, [](char letter) { return letter == ' ' || letter == '\t'; });
  return stream;
}

std::optional<int> rank_in(std::string_view prefix) {
  static const Pattern rank(R"((?:,|\[|mpi_rank_|\[rank|^ *)(?P<rank>\d+)(?:\]|: ))");
  const auto found = rank.find(prefix);
  return found ? safe::parse_number<int>((*found)["rank"]) : std::nullopt;
}

}  // namespace rankstack::logs
