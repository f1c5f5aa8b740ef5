// The functions and lines of the frames of all victims. Each module's debug information is read once, in a
// process of its own, however many ranks have it loaded.
#pragma once

#include <map>
#include <span>
#include <string>

#include "mca/base/parameters.h"
#include "opal/capture/victim.h"
#include "util/dwarf/source_location.h"

namespace rankstack::capture {

struct ModuleSources {
  std::map<uint64_t, dwarf::SourceLocation> by_offset;
  std::string problem;
};

class Sources {
 public:
  // Looks up what is not yet known of the victims' frames.
  void add(std::span<Victim* const> victims, const mca::Parameters& parameters, safe::Deadline deadline);

  // The module must have been in a frame that was added. Equal modules give the same object.
  const ModuleSources& of(const process::Module& module) const { return modules_.at(process::key_of(module)); }

 private:
  std::map<process::ModuleKey, ModuleSources> modules_;
};

}  // namespace rankstack::capture
