#include "opal/capture/sources.h"

#include <algorithm>

#include "mca/host/symbolizer_options.h"
#include "mca/record/json.h"
#include "util/dwarf/symbolizer.h"
#include "util/process/isolated.h"
#include "util/process/module_file.h"

namespace rankstack::capture {
namespace {

struct Lookup {
  const Victim* victim;  // any that has the module
  const process::Module* module;
  ModuleSources* sources;
  std::vector<uint64_t> offsets;
};

dwarf::Symbolized look_up(const Lookup& lookup, const dwarf::SymbolizerOptions& options) {
  const process::Module& module = *lookup.module;
  dwarf::Symbolizer symbolizer({process::open_module_file(lookup.victim->space, lookup.victim->request.pid, module),
                                module.path, module.build_id},
                               options);
  dwarf::Symbolized result{symbolizer.locate(lookup.offsets), symbolizer.problem()};
  if (!symbolizer.binary().file && !symbolizer.has_debug_info() && module.code.inode != 0) {
    result.problem = "the file that was loaded has been replaced or deleted, or cannot be read";
  }
  return result;
}

}  // namespace

void Sources::add(std::span<Victim* const> victims, const mca::Parameters& parameters, safe::Deadline deadline) {
  std::vector<Lookup> lookups;
  const auto want_frames = [&](const Victim& victim, const Thread& thread) {
    for (const mca::RawFrame& frame : thread.stack.frames) {
      const process::Module* module = victim.space.module_at(frame.lookup_address());
      if (module == nullptr) continue;
      ModuleSources& sources = modules_[process::key_of(*module)];
      const uint64_t offset = frame.lookup_address() - module->image.bias;
      if (!sources.by_offset.try_emplace(offset).second) continue;
      auto lookup = std::ranges::find(lookups, &sources, &Lookup::sources);
      if (lookup == lookups.end()) lookup = lookups.insert(lookup, {&victim, module, &sources, {}});
      lookup->offsets.push_back(offset);
    }
  };
  // If time runs out, it is the modules of the other threads that go without.
  for (const Victim* victim : victims) want_frames(*victim, victim->threads.front());
  for (const Victim* victim : victims) {
    for (const Thread& thread : victim->threads) want_frames(*victim, thread);
  }

  const dwarf::SymbolizerOptions options = mca::symbolizer_options(parameters);
  std::vector<process::Task> tasks;
  for (Lookup& lookup : lookups) {
    std::ranges::sort(lookup.offsets);
    tasks.emplace_back([&] { return record::pack(look_up(lookup, options)); });
  }
  const std::vector<process::TaskResult> results = process::run_isolated(tasks, deadline);

  for (size_t index = 0; index < lookups.size(); ++index) {
    const Lookup& lookup = lookups[index];
    if (!results[index].failure.empty()) {
      lookup.sources->problem = "reading its debug information " + results[index].failure;
      continue;
    }
    dwarf::Symbolized found = record::unpack_symbolized(results[index].output);
    if (!found.problem.empty()) lookup.sources->problem = found.problem;
    for (size_t place = 0; place < lookup.offsets.size(); ++place) {
      lookup.sources->by_offset[lookup.offsets[place]] = std::move(found.locations.at(place));
    }
  }
}

}  // namespace rankstack::capture
