#include "opal/logs/frames/frame_reader.h"

#include <algorithm>
#include <utility>

#include "opal/logs/pattern.h"
#include "util/safe/strings.h"

namespace rankstack::logs {
namespace {

constexpr size_t longest_prefix = 512;

const Pattern& process_prefix() {
  static const Pattern pattern(R"(\[[^\[\]\s:]+:\d+\] )");
  return pattern;
}

// The pattern for a module stops at a space, a bracket or a colon. Its path really starts at the last word that starts
// like one.
void extend_module(std::string_view text, Match& match) {
  static const Pattern path_start(R"((?:^|[\s\]:>])(?P<rest>\.{0,2}/(?:[^\[\]:>]|\d:|\[\w*\])*)$)");
  std::string& module = match.frame.module;
  if (module.empty() || text.compare(match.start, module.size(), module) != 0) return;
  // Stray bytes may cling to its front.
  const size_t plain = std::ranges::find_if(module, [](char letter) { return letter > ' '; }) - module.begin();
  const bool starts_like_path = plain < module.size() && (module[plain] == '/' || module[plain] == '.');
  if (starts_like_path) module.erase(0, plain);
  if (match.start == 0 || (starts_like_path && text[match.start - 1] != ')' && text[match.start - 1] != ']')) return;
  const auto found = path_start.find(text.substr(0, match.start));
  if (!found) return;
  module.insert(0, (*found)["rest"]);
  match.start -= (*found)["rest"].size();
}

// Takes a number from the end of the lead, where other formats than Open MPI's have it.
void take_number(std::string_view& lead, LogFrame& frame) {
  static const Pattern pattern(
      R"((?:(?P<sure>\[ (?P<a>\d)\] |\[(?P<b>\d+)\] func:|(?: |\b)(?P<c>\d+)  )|\[(?P<d>\d+)\] | *\b(?P<e>\d+): )$)");
  const auto found = pattern.find(lead);
  if (!found) return;
  for (const char* group : {"a", "b", "c", "d", "e"}) {
    if (const auto number = safe::parse_number<int>((*found)[group])) frame.number = number;
  }
  if ((*found)["sure"].empty()) frame.number_or_label = lead.substr(found->start);
  lead = lead.substr(0, found->start);
}

}  // namespace

// Mail may break a frame anywhere, even inside its path. The shortest join that gives a whole frame is taken.
// Nothing for a line that is kept for such a join.
std::optional<std::string> FrameReader::unwrap(std::string_view line) {
  constexpr size_t most_breaks = 4;
  const std::string_view quote = safe::first(line, line.starts_with('>') ? line.find_first_not_of("> ") : 0);
  if (quote.empty()) quoted_.clear();
  std::string joined(line.substr(quote.size()));
  const auto is_whole = [&](const std::string& text) {
    const auto match = match_frame(text, wanted_);
    return match &&
           (!text.ends_with(']') || (match->start > 0 && (!match->frame.module.empty() || match->frame.offset)));
  };
  std::string longer = joined;
  for (auto before = quoted_.rbegin(); before != quoted_.rend() && !is_whole(joined); ++before) {
    // Where a number stood before the frame, the break took the place of the spaces after it.
    const bool is_number = safe::parse_number<int>(safe::trim(*before)).has_value() && !longer.empty() &&
                           (longer[0] == '/' || longer[0] == '.');
    const bool was_space = before->ends_with(']') || before->ends_with(':') || is_number;
    longer.insert(0, *before + (is_number ? " " : "") + (was_space ? " " : ""));
    // Text that has nothing to do with the frame must not be glued to its path.
    const auto match = match_frame(longer, wanted_);
    if (match && (match->frame.module.starts_with('/') || match->frame.module.starts_with("./") || was_space)) {
      joined = longer;
    }
  }
  if (!quote.empty() && !match_frame(joined, wanted_)) {
    if (quoted_.size() == most_breaks) quoted_.erase(quoted_.begin());
    quoted_.push_back(joined);
    note_header(line);
    return std::nullopt;
  }
  quoted_.clear();
  return std::string(quote) + joined;
}

// In Open MPI's report frame 0 is the trampoline. In rankstack's, which has a line for the rank, it is the fault; but
// an abort or an exit has no signal, and only return addresses.
void FrameReader::note_header(std::string_view text) {
  if (text.find("==== backtrace") != std::string_view::npos ||
      text.find("] Caught signal ") != std::string_view::npos) {
    has_seen_ucx_signal_ = true;
  }
  const bool is_open_mpi = text.find("] Signal: ") != std::string_view::npos;
  const bool has_no_fault =
      text.find("] Abort: ") != std::string_view::npos || text.find("] Exit status: ") != std::string_view::npos;
  if (!is_open_mpi && !has_no_fault && text.find("] Rank: ") == std::string_view::npos) return;
  const auto found = process_prefix().find(text);
  if (!found) return;
  constexpr int none = -1;
  int& number = faulting_number_[std::string(text.substr(found->start, found->end - found->start))];
  if (is_open_mpi) {
    number = 1;
  } else {
    number = has_no_fault || number == none ? none : 0;
  }
}

void FrameReader::read_open_mpi_lead(std::string_view lead, Unfinished& unfinished, LogFrame& frame) {
  std::string_view process;
  size_t first_start = lead.size();
  size_t last_end = 0;
  for (auto found = process_prefix().find(lead); found; found = process_prefix().find(lead, found->end)) {
    process = lead.substr(found->start, found->end - found->start);
    first_start = std::min(first_start, found->start);
    last_end = found->end;
  }
  const bool is_numbered = !unfinished.numbers.empty() && !frame.number && (process.empty() || lead.ends_with("] "));
  static const Pattern numbers(R"(\[(?: \d|\d{2,})\] $|\[ \d\] )");
  frame.prefix += is_numbered && (process.empty() || lead.starts_with("[ "))
                      ? numbers.erase_from(lead.substr(0, first_start))
                      : std::string(lead.substr(0, first_start));
  frame.prefix += process;
  if (!is_numbered) {
    if (!process.empty()) frame.prefix += lead.substr(last_end);
    return;
  }

  // The frame belongs to any of the processes that have written their number.
  frame.number = unfinished.numbers.back();
  unfinished.numbers.pop_back();
  const bool is_in_doubt = unfinished.possible.size() > 1;
  frame.mixing = {.is_open_mpi = true,
                  .is_apart = !lead.ends_with("] ") || last_end == lead.size(),
                  .is_number_in_doubt = is_in_doubt,
                  .may_be_first = is_in_doubt && unfinished.possible.contains(1)};
  if (unfinished.numbers.empty()) unfinished.possible.clear();
  const auto faulting = faulting_number_.find(process);
  if (!is_in_doubt && faulting != faulting_number_.end() && faulting->second == frame.number) {
    frame.rule = AddressRule::exact;
  }
}

std::optional<LogFrame> FrameReader::read(std::string_view line) {
  static const Pattern open_mpi_number(R"(\[(?P<number> \d|\d{2,})\](?: |$))");
  const std::optional<std::string> whole = unwrap(line);
  if (!whole) return std::nullopt;
  const TaggedLine tagged = split_at_tags(*whole);
  for (const Piece& piece : tagged.pieces) {
    std::string& text = unfinished_[std::string(piece.tag)].text;
    if (text.size() < longest_prefix) text += piece.text;
  }

  // Only the last piece has its newline.
  const std::string_view tag = tagged.pieces.back().tag;
  Unfinished& unfinished = unfinished_.find(tag)->second;
  const std::string text = std::exchange(unfinished.text, {});
  note_header(text);
  auto match = match_frame(text, wanted_);
  if (match) extend_module(text, *match);
  std::string_view lead = safe::first(text, match ? match->start : text.size());

  // What comes before a process's prefix is not Open MPI's, though it may look like a number, as Hydra's label does.
  if (lead.find('[') != std::string_view::npos) {
    const auto process = process_prefix().find(lead);
    const bool starts_with_number =
        has_seen_open_mpi_ && open_mpi_number.find(lead.substr(0, 5)) && (!process || lead[1] == ' ');
    const size_t from = process && !starts_with_number ? process->end : 0;
    for (auto found = process || starts_with_number ? open_mpi_number.find(lead, from) : std::nullopt; found;
         found = open_mpi_number.find(lead, found->end)) {
      const int number = safe::parse_number<int>(safe::trim((*found)["number"])).value_or(0);
      unfinished.numbers.push_back(number);
      unfinished.possible.insert(number);
      has_seen_open_mpi_ = true;
    }
  }
  if (!match) return std::nullopt;

  LogFrame& frame = match->frame;
  if (!frame.number && (unfinished.numbers.empty() || lead.ends_with("func:"))) take_number(lead, frame);
  frame.prefix.append(tagged.lead).append(tag);
  read_open_mpi_lead(lead, unfinished, frame);
  frame.prefix.resize(std::min(frame.prefix.size(), longest_prefix));
  frame.is_first_after_ucx_signal =
      has_seen_ucx_signal_ && frame.number == 0 && frame.number_or_label.empty() && !frame.mixing.is_open_mpi;
  frame.stream = stream_of(frame.prefix);
  return std::move(frame);
}

}  // namespace rankstack::logs
