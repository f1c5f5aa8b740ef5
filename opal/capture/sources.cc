#include "opal/capture/sources.h"

#include <unistd.h>

#include <algorithm>

#include "mca/host/symbolizer_options.h"
#include "mca/record/json.h"
#include "mca/record/module_kind.h"
#include "opal/capture/frame_states.h"
#include "opal/capture/inspection.h"
#include "util/dwarf/symbolizer.h"
#include "util/process/isolated.h"
#include "util/process/module_file.h"

namespace rankstack::capture {
namespace {

struct Lookup {
  const Target* target;  // any that has the module
  const process::Module* module;
  ModuleSources* sources;
  std::vector<uint64_t> offsets;
  bool wants_lines = false;
  std::vector<Target*> failed{};  // those that want the values of their frames in it
};

record::ModuleFindings look_up(const Lookup& lookup, dwarf::SymbolizerOptions options, Sources::Cache cache,
                               safe::Deadline deadline) {
  if (!lookup.failed.empty()) options.reach = dwarf::Reach::variables;
  const process::Module& module = *lookup.module;
  dwarf::Symbolizer symbolizer({process::open_module_file(lookup.target->space, lookup.target->request.pid, module),
                                module.path, module.build_id},
                               options);
  if (!lookup.wants_lines) return {{symbolizer.name(lookup.offsets), {}}, {}};
  dwarf::Symbolized result{symbolizer.locate(lookup.offsets), symbolizer.problem()};
  try {
    if (cache == Sources::Cache::updated) symbolizer.update_cache();
  } catch (const std::runtime_error& error) {
    safe::print_message(STDERR_FILENO, error.what());
  }
  if (!symbolizer.binary().file && !symbolizer.has_debug_info() && module.code.inode != 0) {
    result.problem = "the file that was loaded has been replaced or deleted, or cannot be read";
  }
  return {std::move(result), inspect(lookup.failed, module, {module, symbolizer, options}, deadline)};
}

// Also notes that it is now being looked up.
bool is_still_wanted(ModuleSources& sources, uint64_t offset, bool wants_lines) {
  const bool is_new = sources.by_offset.try_emplace(offset).second;
  if (is_new && !wants_lines) sources.only_named.insert(offset);
  return is_new || (wants_lines && sources.only_named.erase(offset) != 0);
}

using Modules = std::map<process::ModuleKey, ModuleSources>;

void want_frames(Target& target, const RawStack& stack, bool wants_values, Modules& modules,
                 std::vector<Lookup>& lookups) {
  for (const mca::RawFrame& frame : stack.frames) {
    const process::Module* module = target.space.module_at(frame.lookup_address());
    if (module == nullptr) continue;
    ModuleSources& sources = modules[process::key_of(*module)];
    const uint64_t offset = frame.lookup_address() - module->image.bias;
    const bool wants_lines = target.is_held() || record::kind_of(module->path) == record::ModuleKind::application;
    if (!is_still_wanted(sources, offset, wants_lines) && !wants_values) continue;
    auto lookup = std::ranges::find(lookups, &sources, &Lookup::sources);
    if (lookup == lookups.end()) lookup = lookups.insert(lookup, {&target, module, &sources, {}});
    lookup->offsets.push_back(offset);
    lookup->wants_lines |= wants_lines;
    if (wants_values && std::ranges::count(lookup->failed, &target) == 0) lookup->failed.push_back(&target);
  }
}

bool has_failed(const Target& target) {
  return target.is_held() && target.request.purpose == node::Purpose::report && !target.threads.empty();
}

// Once for all modules, each of which would otherwise open the unwind tables of all the others.
void add_frame_states(std::span<Target* const> targets, safe::Deadline deadline) {
  static_assert(std::is_trivially_copyable_v<values::FrameState>);
  std::vector<Target*> failed;
  std::vector<process::Task> tasks;
  for (Target* target : targets) {
    if (!has_failed(*target)) continue;
    failed.push_back(target);
    tasks.emplace_back([target] {
      const std::vector<values::FrameState> states = find_frame_states(*target);
      return std::string(reinterpret_cast<const char*>(states.data()), std::span(states).size_bytes());
    });
  }
  const std::vector<process::TaskResult> results = process::run_isolated(tasks, deadline);
  for (size_t index = 0; index < failed.size(); ++index) {
    const std::string& bytes = results[index].output;
    std::vector<values::FrameState>& states = failed[index]->frame_states;
    states.resize(bytes.size() / sizeof(values::FrameState));
    bytes.copy(reinterpret_cast<char*>(states.data()), std::span(states).size_bytes());
  }
}

// If time runs out, it is the modules of the other threads that go without.
std::vector<Lookup> plan_lookups(std::span<Target* const> targets, Modules& modules) {
  std::vector<Lookup> lookups;
  for (Target* target : targets) {
    if (!target->threads.empty())
      want_frames(*target, target->threads.front().stack, has_failed(*target), modules, lookups);
    want_frames(*target, target->thrown_from, false, modules, lookups);
  }
  for (Target* target : targets) {
    for (const Thread& thread : target->threads) want_frames(*target, thread.stack, false, modules, lookups);
  }
  return lookups;
}

}  // namespace

void Sources::add(std::span<Target* const> targets, const mca::Parameters& parameters, safe::Deadline deadline) {
  add_frame_states(targets, deadline.share(20));
  std::vector<Lookup> lookups = plan_lookups(targets, modules_);
  const dwarf::SymbolizerOptions options = mca::symbolizer_options(parameters);
  std::vector<process::Task> tasks;
  for (Lookup& lookup : lookups) {
    std::ranges::sort(lookup.offsets);
    lookup.offsets.erase(std::unique(lookup.offsets.begin(), lookup.offsets.end()), lookup.offsets.end());
    tasks.emplace_back([&] { return record::pack(look_up(lookup, options, cache_, deadline)); });
  }
  const std::vector<process::TaskResult> results = process::run_isolated(tasks, deadline);

  for (size_t index = 0; index < lookups.size(); ++index) {
    const Lookup& lookup = lookups[index];
    if (!results[index].failure.empty()) {
      lookup.sources->problem = "reading its debug information " + results[index].failure;
      continue;
    }
    auto [found, inspections] = record::unpack_module_findings(results[index].output);
    for (size_t place = 0; place < inspections.size(); ++place)
      merge(std::move(inspections[place]), lookup.failed[place]->inspection);
    if (!found.problem.empty()) lookup.sources->problem = found.problem;
    for (size_t place = 0; place < lookup.offsets.size(); ++place) {
      lookup.sources->by_offset[lookup.offsets[place]] = std::move(found.locations.at(place));
    }
  }
}

}  // namespace rankstack::capture
