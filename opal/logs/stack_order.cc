#include "opal/logs/stack_order.h"

#include <map>
#include <string_view>
#include <utility>

namespace rankstack::logs {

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

std::vector<const LogFrame*> find_predecessors(std::span<const LogFrame> frames) {
  std::map<std::string_view, const LogFrame*> last_in_stream;
  std::map<int64_t, const LogFrame*> last_with_number;
  std::vector<const LogFrame*> predecessors;
  for (const LogFrame& frame : frames) {
    const LogFrame* before =
        std::exchange(last_in_stream[frame.stream], frame.mixing.is_number_in_doubt ? nullptr : &frame);
    // Where the prefixes do not tell the ranks apart, their stacks at least have the trampoline in the same place.
    if (frame.number && (before == nullptr || before->number != *frame.number - int64_t{1})) {
      before = last_with_number[*frame.number - int64_t{1}];
    }
    predecessors.push_back(before);
    if (frame.number && !frame.mixing.is_number_in_doubt) last_with_number[*frame.number] = &frame;
  }
  return predecessors;
}

}  // namespace rankstack::logs
