#include "opal/capture/stack_frames.h"

#include "mca/record/module_kind.h"
#include "util/process/module_file.h"
#include "util/process/process_state.h"

namespace rankstack::capture {

dwarf::Symbolizer* Symbolizers::of(const Target& target, const process::Module& module) {
  constexpr size_t largest_file = 32 << 20;
  if (is_own(&module)) return &own_;
  if (record::kind_of(own_module_.path) != record::ModuleKind::application) return nullptr;
  std::unique_ptr<dwarf::Symbolizer>& other = others_[process::key_of(module)];
  if (!other) {
    other = std::make_unique<dwarf::Symbolizer>(
        dwarf::Binary{process::open_module_file(target.space, target.request.pid, module), module.path,
                      module.build_id},
        options_);
  }
  if (!other->has_debug_info() || other->debug_file()->bytes().size() > largest_file) return nullptr;
  return other.get();
}

values::Caller StackFrames::caller_of(size_t index, const dwarf::Scopes& scopes) {
  const std::vector<mca::RawFrame>& raw = target_.threads.front().stack.frames;
  if (index + 1 == raw.size() || raw[index + 1].depth != raw[index].depth + 1) return {};
  const process::Module* module = target_.space.module_at(raw[index + 1].lookup_address());
  const bool is_from_libc = module != nullptr && record::kind_of(module->path) == record::ModuleKind::runtime;
  if (!is_from_libc || values::name_of(scopes.calls.back()) != "main" ||
      !values::has_flag(scopes.calls.back(), DW_AT_external) ||
      values::attribute_of(scopes.calls.back(), DW_AT_linkage_name)) {
    return {.frame = [this, index] { return at(index + 1); }};
  }
  // The kernel has left the count at the start of the stack, with the list after it.
  const uint64_t start = process::state_in(target_.subject().proc_fd).stack_start;
  uint64_t count = 0;
  if (!target_.space.read(start, count)) return {};
  return {.passed = {{safe::cpu::first_arguments[0], count}, {safe::cpu::first_arguments[1], start + sizeof count}}};
}

const values::Frame* StackFrames::at(size_t index) {
  if (index >= target_.frame_states.size()) return nullptr;
  const values::FrameState& state = target_.frame_states[index];
  const auto [known, is_new] = frames_.try_emplace(index);
  const uint64_t address = state.lookup_address();
  const process::Module* module = is_new ? target_.space.module_at(address) : nullptr;
  if (dwarf::Symbolizer* symbolizer = module != nullptr ? symbolizers_.of(target_, *module) : nullptr) {
    const dwarf::Scopes scopes = symbolizer->scopes_at(address - module->image.bias);
    if (scopes.calls.empty()) return nullptr;
    known->second =
        std::make_unique<values::Frame>(target_.space, module->image.bias, state, scopes, caller_of(index, scopes));
  }
  return known->second.get();
}

}  // namespace rankstack::capture
