#include "opal/logs/records/log_stack.h"

#include <algorithm>

#include "mca/record/module_kind.h"
#include "opal/logs/pattern.h"
#include "util/dwarf/demangle.h"
#include "util/safe/strings.h"

namespace rankstack::logs {
namespace {

size_t add_module(record::Record& record, std::string_view path, std::string_view build_id = {}) {
  auto known = std::ranges::find(record.modules, path, &record::Module::path);
  if (known == record.modules.end())
    known = record.modules.insert(known, {std::string(path), std::string(build_id), {}});
  return known - record.modules.begin();
}

record::Frame make_frame(const LogFrame& from, const FrameDetails& details, record::Record& record) {
  record::Frame frame{.offset = from.address.value_or(0),
                      .is_exact = from.rule == AddressRule::exact,
                      .is_signal_return = details.is_signal_return || from.name == "<signal handler called>",
                      .left_out = details.left_out,
                      .cycle = details.cycle,
                      .source = details.source};
  if (!from.module.empty()) {
    frame.module = add_module(record, from.module, from.build_id);
    frame.offset = from.symbol.empty() ? from.offset.value_or(0) : 0;
  }
  std::string function = dwarf::demangle(from.symbol.empty() ? from.name : from.symbol);
  if (function.empty()) function = details.source.symbol;
  if (frame.source.frames.empty() && !function.empty() && !frame.is_signal_return) {
    frame.source.frames.push_back(
        {function, from.line != 0 ? from.file : "", {}, from.file.empty() ? 0 : from.line, 0});
  }
  return frame;
}

// How many frames, from the first, are certain to be this thread's and to follow each other.
size_t count_certain(const LogContents& contents, std::span<const size_t> frames) {
  for (size_t place = 0; place < frames.size(); ++place) {
    const LogFrame& frame = contents.frames[frames[place]];
    if (frame.mixing.is_number_in_doubt) return place;
    const std::optional<int> before = place > 0 ? contents.frames[frames[place - 1]].number : std::nullopt;
    if (before && frame.number && *frame.number - *before != 1 && contents.details[frames[place - 1]].left_out == 0)
      return place;
  }
  return frames.size();
}

}  // namespace

record::Stack make_stack(const LogContents& contents, std::span<const size_t> frames, bool has_handler,
                         record::Record& record) {
  record::Stack stack;
  const size_t certain = count_certain(contents, frames);
  if (certain != frames.size())
    stack.stopped = "the log has lost its other frames, or mixed them with another process's";
  for (const size_t index : frames.first(certain))
    stack.frames.push_back(make_frame(contents.frames[index], contents.details[index], record));
  if (contents.frames[frames[0]].is_outermost_first) std::ranges::reverse(stack.frames);

  if (has_handler) {
    auto fault = std::ranges::find_if(stack.frames, &record::Frame::is_signal_return);
    fault = fault != stack.frames.end() ? fault + 1 : std::ranges::find_if(stack.frames, &record::Frame::is_exact);
    // Without the binaries, the handler and the trampoline have no names, or that of a neighbour in libc.
    if (fault == stack.frames.end()) {
      fault = std::ranges::find_if(stack.frames, [&](const record::Frame& frame) {
        const std::string name = frame.source.frames.empty() ? "" : frame.source.frames[0].function;
        if (name.empty()) return frame.module && record::kind_of(record, frame) == record::ModuleKind::application;
        return name != "__sigaction" && name != "killpg" && name != "__restore_rt" && !name.starts_with("ucs_");
      });
    }
    if (fault != stack.frames.end()) stack.frames.erase(stack.frames.begin(), fault);
  }
  uint32_t depth = 0;
  for (record::Frame& frame : stack.frames) frame.depth = depth++;
  return stack;
}

record::Stack make_stack(std::string_view whereabouts, record::Record& record) {
  static const Pattern with_site(R"(^(?P<function>.+) \((?P<module>[^\s()]+?)(?:\+0x(?P<offset>[0-9a-f]+))?\)$)");
  static const Pattern separator(", called from |(?P<gap>, under )");
  record::Stack stack;
  while (!whereabouts.empty()) {
    const auto next = separator.find(whereabouts);
    const std::string_view text = safe::first(whereabouts, next ? next->start : whereabouts.size());
    record::Frame& frame = stack.frames.emplace_back();
    frame.left_out = next && !(*next)["gap"].empty() ? 1 : 0;
    whereabouts = safe::skip(whereabouts, next ? next->end : whereabouts.size());
    frame.depth = stack.frames.size() - 1;
    frame.source.frames = {parse_source(text)};
    if (const auto found =
            frame.source.frames[0].line == 0 && !text.starts_with("MPI (") ? with_site.find(text) : std::nullopt) {
      frame.source.frames[0].function = (*found)["function"];
      frame.module = add_module(record, (*found)["module"]);
      frame.offset = safe::parse_number<uint64_t>((*found)["offset"], 16).value_or(0);
    }
  }
  const std::string_view outermost =
      stack.frames.empty() ? std::string_view() : stack.frames.back().source.frames[0].function;
  if (outermost != "main") stack.stopped = "the log has only its innermost calls";
  return stack;
}

}  // namespace rankstack::logs
