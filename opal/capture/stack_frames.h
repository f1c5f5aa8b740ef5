// A failed thread's frames together with their debug information. A frame's arguments may be known only to its caller,
// so that of other modules is opened when it is needed.
#pragma once

#include <map>
#include <memory>

#include "opal/capture/target.h"
#include "util/dwarf/symbolizer.h"
#include "util/values/frame.h"

namespace rankstack::capture {

// The symbolizers of all modules, of which one is at hand.
class Symbolizers {
 public:
  Symbolizers(const process::Module& module, dwarf::Symbolizer& own, const dwarf::SymbolizerOptions& options)
      : own_module_(module), own_(own), options_(options) {}

  bool is_own(const process::Module* module) const {
    return module != nullptr && process::key_of(*module) == process::key_of(own_module_);
  }
  dwarf::Symbolizer& own() const { return own_; }
  // Null for another module whose debug information is not worth its time.
  dwarf::Symbolizer* of(const Target& target, const process::Module& module);

 private:
  const process::Module& own_module_;
  dwarf::Symbolizer& own_;
  const dwarf::SymbolizerOptions& options_;
  std::map<process::ModuleKey, std::unique_ptr<dwarf::Symbolizer>> others_;
};

class StackFrames {
 public:
  StackFrames(const Target& target, Symbolizers& symbolizers) : target_(target), symbolizers_(symbolizers) {}

  // By its index in the stack; null if it has no debug information.
  const values::Frame* at(size_t index);

 private:
  values::Caller caller_of(size_t index, const dwarf::Scopes& scopes);

  const Target& target_;
  Symbolizers& symbolizers_;
  std::map<size_t, std::unique_ptr<values::Frame>> frames_;
};

}  // namespace rankstack::capture
