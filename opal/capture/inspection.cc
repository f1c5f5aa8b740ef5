#include "opal/capture/inspection.h"

#include <algorithm>

#include "mca/record/json.h"
#include "mca/record/module_kind.h"
#include "opal/capture/source_text.h"
#include "util/process/isolated.h"
#include "util/process/process_state.h"
#include "util/safe/strings.h"
#include "util/values/culprit.h"
#include "util/values/describe.h"

namespace rankstack::capture {
namespace {

using namespace std::chrono_literals;

// A failed thread's frames in one module.
class Inspector {
 public:
  Inspector(const Target& target, Symbolizers& symbolizers)
      : target_(target), raw_(target.threads.front().stack.frames), symbolizers_(symbolizers) {
    for (size_t index = 0; index < raw_.size(); ++index) {
      const process::Module* module = target.space.module_at(raw_[index].lookup_address());
      if (!symbolizers.is_own(module)) continue;
      is_application_ = record::kind_of(module->path) == record::ModuleKind::application;
      const uint64_t offset = raw_[index].lookup_address() - module->image.bias;
      std::vector<values::Entry> calls = symbolizers.own().scopes_at(offset).calls;
      std::vector<dwarf::SourceFrame> sources = symbolizers.own().locate({&offset, 1})[0].frames;
      if (!calls.empty() && calls.size() == sources.size())
        places_.push_back({index, offset, std::move(calls), std::move(sources)});
    }
  }

  void read_values(record::Inspection& found) const {
    if (places_.empty()) return;
    StackFrames frames(target_, symbolizers_);
    const process::ProcessState process = process::state_in(target_.subject().proc_fd);
    const safe::Mapping environment{process.environment_start, process.environment_end};
    size_t with_locals = 0;
    for (const auto& [index, offset, calls, sources] : places_) {
      const values::Frame* frame = frames.at(index);
      for (uint32_t level = 0; frame != nullptr && level < calls.size(); ++level) {
        record::FrameValues held{raw_[index].depth, level};
        for (const values::Entry& argument : frame->arguments_of(calls[level])) {
          held.arguments.push_back(values::describe(*frame, argument, environment));
        }
        if (is_users(sources[level]) && with_locals < record::most_frames_with_locals) {
          held.locals = read_locals(*frame, level, sources[level].line, environment);
        }
        with_locals += held.locals.empty() ? 0 : 1;
        if (!held.arguments.empty() || !held.locals.empty()) found.frames.push_back(std::move(held));
      }
    }
    for (auto place = places_.begin(); place != places_.end() && !found.culprit.is_found; ++place) {
      const values::Frame* frame = frames.at(place->index);
      if (frame != nullptr) found.culprit = find_culprit(*frame, raw_[place->index].depth);
      if (found.culprit.is_found) found.culprit_depth = raw_[place->index].depth;
    }
  }

  void read_source(record::Inspection& found) const {
    for (const Place& place : places_) {
      const auto source = std::ranges::find_if(place.sources, [&](const auto& each) { return is_users(each); });
      if (source == place.sources.end()) continue;
      const values::Entry function = place.calls[source - place.sources.begin()];
      const Landmarks landmarks{values::name_of(function), values::number_of(function, DW_AT_decl_line).value_or(0),
                                values::is_fortran(function), find_neighbours(place.offset, *source)};
      found.excerpt = read_excerpt(*source, landmarks, symbolizers_.own().debug_file()->path());
      found.excerpt_depth = raw_[place.index].depth;
      return;
    }
  }

 private:
  struct Place {
    size_t index;     // in the stack
    uint64_t offset;  // in the module
    std::vector<values::Entry> calls;
    std::vector<dwarf::SourceFrame> sources;
  };

  bool is_users(const dwarf::SourceFrame& source) const {
    return is_application_ && source.line != 0 && !record::is_system_header(source.file);
  }

  static std::vector<values::Variable> read_locals(const values::Frame& frame, uint32_t level, uint32_t line,
                                                   const safe::Mapping& environment) {
    std::vector<values::Variable> locals;
    for (const values::Entry& local : frame.locals_of(frame.scopes().calls[level], line)) {
      locals.push_back(values::describe(frame, local, environment));
    }
    constexpr ptrdiff_t most_known = 16;
    constexpr ptrdiff_t most_with_unknown = 6;
    const auto unknown =
        std::ranges::stable_partition(locals, [](const auto& each) { return each.value != values::optimized_out; });
    locals.resize(
        std::min(std::clamp(unknown.begin() - locals.begin(), most_with_unknown, most_known), std::ssize(locals)));
    return locals;
  }

  values::Culprit find_culprit(const values::Frame& frame, uint32_t depth) const {
    // An accessor may have several layers, none of them inlined.
    constexpr uint32_t furthest_caller = 6;
    const record::Signal& signal = target_.request.event.signal;
    if (!signal.is_bad_address() || depth > furthest_caller) return {};
    if (!signal.address || signal.address == raw_[0].pc) {
      return depth == (signal.address ? 1 : 0) ? values::find_called_pointer(frame) : values::Culprit();
    }
    if (depth == 0) return values::find_null_pointer(frame, *signal.address);
    const process::Module* faulted = target_.space.module_at(raw_[0].pc);
    const bool has_called_libc = depth == 1 && faulted != nullptr && safe::is_library(faulted->path, "libc");
    return is_application_ ? values::find_passed_null_pointer(frame, *signal.address, has_called_libc)
                           : values::Culprit();
  }

  // Places that the compiler has noted near the fault, in the same file.
  std::vector<dwarf::SourceFrame> find_neighbours(uint64_t offset, const dwarf::SourceFrame& source) const {
    constexpr uint64_t reach = 64;
    std::vector<uint64_t> offsets;
    for (uint64_t each = offset - std::min(offset, reach); each < offset + reach; each += 2) offsets.push_back(each);
    std::vector<dwarf::SourceFrame> neighbours{source};
    for (const dwarf::SourceLocation& location : symbolizers_.own().locate(offsets)) {
      std::ranges::copy_if(location.frames, std::back_inserter(neighbours), [&](const dwarf::SourceFrame& each) {
        return each.function == source.function && each.file == source.file && each.folder == source.folder;
      });
    }
    return neighbours;
  }

  const Target& target_;
  const std::vector<mca::RawFrame>& raw_;
  Symbolizers& symbolizers_;
  bool is_application_ = false;
  std::vector<Place> places_;  // innermost first
};

}  // namespace

std::vector<record::Inspection> inspect(std::span<Target* const> targets, const process::Module& module,
                                        Symbolizers symbolizers, safe::Deadline deadline) {
  if (!symbolizers.own().has_debug_info() || targets.empty()) return {};
  const auto apart = [&](safe::Deadline end, const std::function<std::vector<record::Inspection>()>& work) {
    const auto [output, failure] = process::run_isolated([&] { return record::pack(work()); }, end);
    return failure.empty() ? record::unpack_inspections(output) : std::vector<record::Inspection>();
  };
  const safe::Deadline end = deadline.share(50, 10s);
  return apart(end, [&] {
    std::vector<Inspector> inspectors;
    std::vector<record::Inspection> found(targets.size());
    for (size_t index = 0; index < targets.size(); ++index)
      inspectors.emplace_back(*targets[index], symbolizers).read_values(found[index]);
    if (record::kind_of(module.path) != record::ModuleKind::application) return found;
    const std::vector<record::Inspection> with_source = apart(end.share(50, 1s), [&] {
      for (size_t index = 0; index < targets.size(); ++index) inspectors[index].read_source(found[index]);
      return found;
    });
    return with_source.empty() ? found : with_source;
  });
}

void merge(record::Inspection found, record::Inspection& all) {
  // Of two, one with a name says more, and then the one nearer to the fault.
  const auto order = [](const record::Inspection& each) {
    return std::pair(each.culprit.pointer.empty(), each.culprit_depth);
  };
  if (order(found) < order(all))
    std::tie(all.culprit, all.culprit_depth) = std::tie(found.culprit, found.culprit_depth);
  if (found.excerpt_depth < all.excerpt_depth)
    std::tie(all.excerpt, all.excerpt_depth) = std::tie(found.excerpt, found.excerpt_depth);
  std::ranges::move(found.frames, std::back_inserter(all.frames));
  std::ranges::sort(all.frames, {}, [](const record::FrameValues& each) { return std::pair(each.depth, each.level); });
}

}  // namespace rankstack::capture
