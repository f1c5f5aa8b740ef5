// The functions and lines of the frames of all targets. Each module's debug information is read once, in a
// process of its own, however many ranks have it loaded.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>

#include "mca/base/parameters.h"
#include "opal/capture/target.h"
#include "util/dwarf/source_location.h"

namespace rankstack::capture {

struct ModuleSources {
  std::map<uint64_t, dwarf::SourceLocation> by_offset;
  std::set<uint64_t> only_named;  // offsets whose lines nobody has needed yet
  std::string problem;
};

class Sources {
 public:
  enum class Cache : uint8_t { read, updated };
  explicit Sources(Cache cache = Cache::read) : cache_(cache) {}

  // Looks up what is not yet known of the targets' frames. Inside MPI and the runtimes, only a process that is held
  // gets lines: no view shows those of the others, and libc's alone would take most of the time. A target that has
  // failed also gets its inspection.
  void add(std::span<Target* const> targets, const mca::Parameters& parameters, safe::Deadline deadline);

  // The module must have been in a frame that was added. Equal modules give the same object.
  const ModuleSources& of(const process::Module& module) const { return modules_.at(process::key_of(module)); }

 private:
  Cache cache_;
  std::map<process::ModuleKey, ModuleSources> modules_;
};

}  // namespace rankstack::capture
