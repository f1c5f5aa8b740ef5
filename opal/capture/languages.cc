#include "opal/capture/languages.h"

#include <fmt/format.h>

#include <algorithm>

#include "mca/base/selection.h"
#include "mca/host/host.h"
#include "mca/language/language.h"
#include "mca/record/json.h"
#include "util/process/isolated.h"

namespace rankstack::capture {
namespace {

using EditKind = record::Edit::Kind;

// The frames of all targets as components see them, with one for each inlined call.
class NativeFrames {
 public:
  NativeFrames(std::span<Target* const> targets, const Sources& sources) : targets_(targets) {
    for (Target* target : targets) {
      for (Thread& thread : target->threads) {
        const size_t before = frames_.size();
        for (size_t index = 0; index < thread.stack.frames.size(); ++index) add(*target, thread.stack, index, sources);
        threads_.push_back({thread.state.id, nullptr, frames_.size() - before});
      }
    }
    const rankstack_native_frame* next = frames_.data();
    for (rankstack_thread& thread : threads_) thread.frames = std::exchange(next, next + thread.frame_count);
  }

  record::Translation translate(const mca::Host& host) const {
    mca::TranslationCollector collector(frames_.data());
    if (!host.query().empty()) return {};
    const rankstack_thread* threads = threads_.data();
    for (const Target* target : targets_) {
      const mca::Subject subject = target->subject();
      host.operations<rankstack_language>().translate(&host, &subject, threads, target->threads.size(), &collector);
      threads += target->threads.size();
    }
    return collector.said;
  }

  void collect(record::Edit edit) {
    if (edit.frame >= origins_.size()) return;
    const auto [stack, index, level] = origins_[std::exchange(edit.frame, 0)];
    // A stack may be translated again after its process has died, and then keeps what it had.
    if (renewed_.insert(stack).second) stack->edits.clear();
    edit.frame = index;
    stack->edits.emplace_back(std::move(edit), level);
  }

 private:
  struct Origin {
    RawStack* stack;
    size_t index;
    size_t level;
  };

  void add(const Target& target, RawStack& stack, size_t index, const Sources& sources) {
    static const dwarf::SourceLocation unknown;
    const mca::RawFrame& raw = stack.frames[index];
    const process::Module* module = target.space.module_at(raw.lookup_address());
    const dwarf::SourceLocation& source =
        module != nullptr ? sources.of(*module).by_offset.at(raw.lookup_address() - module->image.bias) : unknown;
    const size_t count = std::max<size_t>(source.frames.size(), 1);
    for (size_t level = 0; level < count; ++level) {
      const dwarf::SourceFrame* known = source.frames.empty() ? nullptr : &source.frames[level];
      frames_.push_back({.pc = raw.pc,
                         .sp = raw.sp,
                         .flags = raw.flags,
                         .is_inlined = level + 1 < count,
                         .left_out = mca::left_out_after(stack.frames, index, stack.depth),
                         .cycle = raw.cycle,
                         .module = module != nullptr ? module->path.c_str() : "",
                         .symbol = source.symbol.c_str(),
                         .function = (known != nullptr ? known->function : source.symbol).c_str(),
                         .file = known != nullptr ? known->file.c_str() : "",
                         .line = known != nullptr ? known->line : 0});
      origins_.push_back({&stack, index, level});
    }
  }

  std::span<Target* const> targets_;
  std::vector<rankstack_native_frame> frames_;
  std::vector<Origin> origins_;  // one for each frame
  std::vector<rankstack_thread> threads_;
  std::set<const RawStack*> renewed_;
};

void rename(dwarf::SourceLocation& source, size_t level, const dwarf::SourceFrame& named) {
  if (level + 1 >= source.frames.size() && !source.symbol.empty()) source.symbol = named.function;
  if (source.frames.empty() && named.line != 0) source.frames.emplace_back();
  if (level >= source.frames.size()) return;
  dwarf::SourceFrame& known = source.frames[level];
  if (known.file != named.file || known.line != named.line) known = named;
  known.function = named.function;
}

// Recursion is folded as that of native frames is.
void add_interpreted(std::span<const record::Edit* const> added, record::Stack& stack) {
  std::map<std::tuple<std::string_view, std::string_view, uint32_t>, uint64_t> numbers;
  mca::StackTrace trace;
  for (const record::Edit* edit : added) {
    const dwarf::SourceFrame& source = edit->source;
    trace.add(numbers.try_emplace({source.function, source.file, source.line}, numbers.size()).first->second, 0, 0);
  }
  trace.finish();
  for (size_t index = 0; index < trace.frames().size(); ++index) {
    const mca::RawFrame& kept = trace.frames()[index];
    const record::Edit& edit = *added[kept.depth];
    stack.frames[edit.frame].interpreted.push_back(
        {edit.source, mca::left_out_after(trace.frames(), index, trace.depth()), kept.cycle});
  }
}

}  // namespace

void translate_stacks(std::span<Target* const> targets, const Sources& sources, const mca::Parameters& parameters,
                      safe::Deadline deadline, std::vector<std::string>& notes) {
  NativeFrames frames(targets, sources);
  const mca::Selection selection(parameters.text(mca::declared::language));
  std::vector<std::string_view> names;
  std::vector<process::Task> tasks;
  for (const mca::Component& component : parameters.registry().of("language")) {
    if (!selection.includes(component.name())) continue;
    names.push_back(component.name());
    tasks.emplace_back([&] { return record::pack(frames.translate(mca::Host(parameters, component))); });
  }

  const std::vector<process::TaskResult> results = process::run_isolated(tasks, deadline);
  for (size_t index = 0; index < results.size(); ++index) {
    const auto& [output, failure] = results[index];
    record::Translation said =
        failure.empty() ? record::unpack_translation(output)
                        : record::Translation{{}, {fmt::format("the language component {} {}", names[index], failure)}};
    for (record::Edit& edit : said.edits) frames.collect(std::move(edit));
    for (const std::string& note : said.notes) {
      if (std::ranges::count(notes, note) == 0) notes.push_back(note);
    }
  }
}

std::string apply_translation(const RawStack& raw, record::Stack& stack) {
  std::string key;
  std::vector<const record::Edit*> added;
  for (const auto& [edit, level] : raw.edits) {
    record::Frame& frame = stack.frames[edit.frame];
    if (edit.kind == EditKind::rename) rename(frame.source, level, edit.source);
    if (edit.kind == EditKind::fold) frame.is_runtime = true;
    if (edit.kind == EditKind::add) added.push_back(&edit);
    key += fmt::format("|{} {} {} {}:{}", static_cast<int>(edit.kind), edit.frame, edit.source.function,
                       edit.source.file, edit.source.line);
  }
  if (!added.empty()) add_interpreted(added, stack);
  return key;
}

}  // namespace rankstack::capture
