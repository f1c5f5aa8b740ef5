// A frame of a stopped thread together with its debug information: which variables it has, and where each is.
#pragma once

#include <functional>
#include <map>

#include "util/dwarf/scopes.h"
#include "util/values/entries.h"
#include "util/values/frame_state.h"
#include "util/values/object.h"

namespace rankstack::values {

class Frame;

// Who knows what a frame was called with.
struct Caller {
  std::function<const Frame*()> frame{};  // is asked only when it is needed, and may give null
  std::map<uint64_t, uint64_t> passed{};  // by register, where that is known in another way
};

class Frame {
 public:
  // `scopes` must have a function.
  Frame(const process::AddressSpace& space, uint64_t bias, const FrameState& state, dwarf::Scopes scopes,
        Caller caller);

  const process::AddressSpace& space() const { return space_; }
  const FrameState& state() const { return state_; }
  const dwarf::Scopes& scopes() const { return scopes_; }
  uint64_t bias() const { return bias_; }

  // `call` is one of scopes().calls. Arguments are in the order of their declaration, and locals from the innermost
  // block outwards.
  std::vector<Entry> arguments_of(Entry call) const;
  std::vector<Entry> locals_of(Entry call, uint32_t line) const;

  // Nothing if it has been optimized out.
  std::optional<Object> locate(Entry variable) const;
  // The register that held all of the variable when the function was at `pc`, if one did.
  std::optional<int> register_of(Entry variable, uint64_t pc) const;
  // An attribute of a type that may depend on the object or the frame, such as the bound of an array.
  std::optional<int64_t> compute(Entry type, unsigned attribute, const Object& object) const;
  // Likewise, for an attribute that says where something is.
  std::optional<Object> locate(Dwarf_Attribute location, const Object* object) const;

 private:
  class Evaluation;

  std::span<const Dwarf_Op> expression_at(Dwarf_Attribute& attribute, uint64_t pc) const;
  std::optional<dwarf::Operand> evaluate(std::optional<Dwarf_Attribute> attribute, const Object* object) const;
  bool is_set_up(std::span<const Dwarf_Op> base) const;
  std::optional<dwarf::Operand> place_in_frame(int64_t offset) const;
  // The caller's description of the call, if it is certain that this frame is what that call made.
  Entry call_site() const;
  void collect_locals(Entry scope, uint32_t line, int depth, std::vector<Entry>& found) const;

  const process::AddressSpace& space_;
  uint64_t bias_;
  FrameState state_;
  dwarf::Scopes scopes_;
  Caller caller_;
  mutable std::optional<Entry> call_site_;
  mutable int evaluations_ = 0;  // that are under way; a damaged file could make one need itself
};

}  // namespace rankstack::values
