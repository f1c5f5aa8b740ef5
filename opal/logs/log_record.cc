#include "opal/logs/log_record.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "opal/logs/frame_reader.h"
#include "opal/logs/pattern.h"
#include "opal/logs/stack_order.h"
#include "util/dwarf/demangle.h"
#include "util/safe/strings.h"

namespace rankstack::logs {
namespace {

// gdb wraps a frame inside its arguments or before its place, and gfortran always puts the place on a line of its own.
bool continues(std::string_view line, std::string_view before) {
  static const Pattern continuation(R"(^(?:\t+| {4}|\t {4})(?:at |from |[\w@]+=))");
  return before.find('#') != std::string_view::npos && continuation.find(line);
}

// Where frames have no prefix, a heading says whose they are.
std::optional<int> rank_in_heading(std::string_view line) {
  static const Pattern heading(R"((?:ATP Stack walkback for Rank |STACK TRACE FOR PROC \S*,)(?P<rank>\d+))");
  const auto found = heading.find(line);
  return found ? safe::parse_number<int>((*found)["rank"]) : std::nullopt;
}

std::vector<LogFrame> read_frames(std::istream& log) {
  std::vector<LogFrame> frames;
  FrameReader reader(Wanted::all);
  std::string owner;
  const auto take = [&](const std::string& line) {
    if (const auto rank = rank_in_heading(line)) owner = "[" + std::to_string(*rank) + "]";
    auto frame = reader.read(line);
    if (!frame) return;
    if (frame->stream.empty()) frame->stream = frame->prefix = owner;
    frames.push_back(std::move(*frame));
  };
  std::string whole;
  for (std::string line; std::getline(log, line);) {
    line = clean_line(line);
    if (continues(line, whole)) {
      whole.append(" ").append(safe::trim(line));
    } else {
      take(std::exchange(whole, line));
    }
  }
  take(whole);
  settle_labels(frames);
  return frames;
}

class RecordBuilder {
 public:
  void add(const LogFrame& frame) {
    const auto [known, is_new] = streams_.try_emplace(frame.stream, Stream{record_.processes.size(), {}});
    if (is_new) record_.processes.push_back({.rank = rank_in(frame.prefix)});
    record::Process& process = record_.processes[known->second.process];
    const std::optional<int> last_number = std::exchange(known->second.last_number, frame.number);
    if (is_new || (frame.number && last_number && *frame.number <= *last_number)) {
      process.threads.push_back({.stack = record_.stacks.size()});
      record_.stacks.emplace_back();
    }
    if (frame.is_outermost_first) reversed_.insert(process.threads.back().stack);
    record_.stacks[process.threads.back().stack].frames.push_back(to_frame(frame));
  }

  record::Record finish() {
    for (const size_t stack : reversed_) std::ranges::reverse(record_.stacks[stack].frames);
    for (record::Stack& stack : record_.stacks) {
      uint32_t depth = 0;
      for (record::Frame& frame : stack.frames) frame.depth = depth++;
    }
    return std::move(record_);
  }

 private:
  struct Stream {
    size_t process;
    std::optional<int> last_number;
  };

  record::Frame to_frame(const LogFrame& from) {
    record::Frame frame{.offset = from.address.value_or(0), .is_signal_return = from.name == "<signal handler called>"};
    if (!from.module.empty()) {
      const auto [known, is_new] = modules_.try_emplace(from.module, record_.modules.size());
      if (is_new) record_.modules.push_back({from.module, from.build_id, {}});
      frame.module = known->second;
      frame.offset = from.symbol.empty() ? from.offset.value_or(0) : 0;
    }
    const std::string function = dwarf::demangle(from.symbol.empty() ? from.name : from.symbol);
    if (!function.empty() && !frame.is_signal_return) {
      frame.source.frames.push_back({function, from.line != 0 ? from.file : "", {}, from.line, 0});
    }
    return frame;
  }

  record::Record record_;
  std::map<std::string, Stream> streams_;
  std::map<std::string, size_t> modules_;
  std::set<size_t> reversed_;
};

}  // namespace

record::Record read_record(std::istream& log) {
  RecordBuilder builder;
  for (const LogFrame& frame : read_frames(log)) builder.add(frame);
  return builder.finish();
}

}  // namespace rankstack::logs
