#include "opal/logs/frames/stack_order.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <string_view>
#include <utility>

#include "opal/logs/frames/prefixes.h"

namespace rankstack::logs {

namespace {

bool differ_only_in_digits(std::string_view left, std::string_view right) {
  const auto others = std::views::filter([](char letter) { return letter < '0' || letter > '9'; });
  return std::ranges::equal(left | others, right | others);
}

}  // namespace

void settle_labels(std::span<LogFrame> frames) {
  // From one frame to the next a number rises by one, and a label mostly stays.
  struct Votes {
    std::optional<int> last;
    int64_t for_number = 0;
  };
  std::map<std::string, Votes> streams;
  for (const LogFrame& frame : frames) {
    Votes& votes = streams[frame.stream];
    if (votes.last && frame.number) {
      const int64_t step = int64_t{*frame.number} - *votes.last;
      votes.for_number += step == 0 ? -2 : static_cast<int>(step == 1);
    }
    votes.last = frame.number;
  }
  for (LogFrame& frame : frames) {
    if (frame.number_or_label.empty() || streams[frame.stream].for_number > 0) continue;
    frame.prefix += frame.number_or_label;
    frame.stream += frame.number_or_label;
    frame.number.reset();
  }
}

bool shares_stream(const LogFrame& frame, std::string_view stream) {
  if (!stream.starts_with(frame.stream)) return false;
  stream.remove_prefix(frame.stream.size());
  return stream.empty() || stream == stream_of(frame.number_or_label);
}

std::vector<const LogFrame*> find_predecessors(std::span<const LogFrame> frames) {
  std::map<std::string_view, const LogFrame*> last_in_stream;
  std::map<int64_t, const LogFrame*> last_with_number;
  std::map<std::string_view, const LogFrame*> end_of_stream;
  for (const LogFrame& frame : frames) end_of_stream[frame.stream] = &frame;
  std::vector<const LogFrame*> predecessors;
  for (const LogFrame& frame : frames) {
    const LogFrame* before =
        std::exchange(last_in_stream[frame.stream], frame.mixing.is_number_in_doubt ? nullptr : &frame);
    // Where the prefixes do not tell the ranks apart, their stacks at least have the trampoline in the same place.
    if (frame.number && (before == nullptr || before->number != *frame.number - int64_t{1})) {
      before = last_with_number[*frame.number - int64_t{1}];
    }
    // A prefix may have a clock or a line number in it, so that one stream ends where the next begins.
    const LogFrame* adjacent = predecessors.empty() ? nullptr : &frame - 1;
    if (before == nullptr && !frame.number && adjacent != nullptr && end_of_stream[adjacent->stream] == adjacent &&
        differ_only_in_digits(adjacent->stream, frame.stream)) {
      before = adjacent;
    }
    predecessors.push_back(before);
    if (frame.number && !frame.mixing.is_number_in_doubt) last_with_number[*frame.number] = &frame;
  }
  return predecessors;
}

}  // namespace rankstack::logs
