#include "opal/agent/safe/raw_frames.h"

#include <algorithm>

#include "opal/agent/safe/loaded_object.h"
#include "util/safe/io.h"
#include "util/safe/strings.h"

namespace rankstack::agent {

void RawFrames::find_modules(const mca::StackTrace& trace) {
  const safe::ScopedFd maps = safe::open_file("/proc/thread-self/maps");
  safe::for_each_mapping(maps.get(), [&](const safe::Mapping& mapping, std::string_view path) {
    const auto holds = [&](const mca::RawFrame& frame) { return mapping.contains(frame.lookup_address()); };
    if (!mapping.executable || module_count_ == modules_.size() || std::ranges::none_of(trace.frames(), holds)) return;
    path = safe::first(path, paths_.size() - path_bytes_used_);
    char* kept = paths_.data() + path_bytes_used_;
    path_bytes_used_ = std::ranges::copy(path, kept).out - paths_.data();
    modules_[module_count_++] = {mapping, {kept, path.size()}, {}};
  });
}

void RawFrames::name_functions(const Module& module, const safe::DynamicSection& dynamic,
                               const mca::StackTrace& trace) {
  const auto frames = trace.frames();
  size_t count = 0;
  for (const mca::RawFrame& frame : frames) {
    if (module.code.contains(frame.lookup_address())) sorted_addresses_[count++] = frame.lookup_address();
  }
  const std::span addresses(sorted_addresses_.data(), count);
  std::ranges::sort(addresses);
  dynamic.find_functions_at(addresses, std::span(sorted_functions_).first(count));
  for (size_t index = 0; index < frames.size(); ++index) {
    const uint64_t address = frames[index].lookup_address();
    if (module.code.contains(address)) {
      functions_[index] = sorted_functions_[std::ranges::lower_bound(addresses, address) - addresses.begin()];
    }
  }
}

void RawFrames::forget(const mca::StackTrace& trace) {
  module_count_ = path_bytes_used_ = 0;
  std::fill_n(functions_.begin(), trace.frames().size(), safe::DynamicSection::Function());
}

void RawFrames::resolve(const mca::StackTrace& trace) {
  forget(trace);
  find_modules(trace);
  const std::span modules(modules_.data(), module_count_);
  for (Module& module : modules) module.image = safe::read_loaded_image(safe::read_own_memory, module.code);

  for (const Module& module : modules) {
    if (!module.image) continue;
    safe::for_each_segment(safe::read_own_memory, module.image->header, [&](const Elf64_Phdr& segment) {
      if (segment.p_type == PT_DYNAMIC) name_functions(module, {module.image->bias, segment}, trace);
    });
  }
}

bool RawFrames::resolve_through_loader(const mca::StackTrace& trace) {
  forget(trace);
  for (const mca::RawFrame& frame : trace.frames()) {
    if (module_at(frame.lookup_address()) != nullptr) continue;
    const std::optional<LoadedObject> object = find_loaded_object(frame.lookup_address());
    if (!object || module_count_ == modules_.size()) return false;
    Module& module = modules_[module_count_++];
    module = {{.start = object->start, .end = object->end}, object->path, safe::LoadedImage{.bias = object->bias}};
    name_functions(module, {object->bias, object->dynamic}, trace);
  }
  return true;
}

const RawFrames::Module* RawFrames::module_at(uint64_t address) const {
  for (const Module& module : std::span(modules_.data(), module_count_)) {
    if (module.code.contains(address)) return &module;
  }
  return nullptr;
}

render::Place RawFrames::place_of(const mca::RawFrame& frame) const {
  render::Place place{.address = frame.pc};
  if (const Module* module = module_at(frame.lookup_address())) {
    place.module = module->path;
    if (module->image) place.offset = frame.pc - module->image->bias;
  }
  return place;
}

void RawFrames::write_as_glibc(render::Lines& lines, const mca::StackTrace& trace, uint32_t strip) const {
  const auto frames = trace.frames();
  for (size_t index = 0; index < frames.size(); ++index) {
    const mca::RawFrame& frame = frames[index];
    if (frame.depth < strip) continue;
    render::Place place = place_of(frame);
    if (const auto& [name, start] = functions_[index]; !name.empty()) {
      place = {frame.pc, place.module, name, frame.pc - start};
    }
    lines.frame(frame.depth - strip, place);
    lines.left_out(mca::left_out_after(frames, index, trace.depth()), frame.cycle);
  }
}

void RawFrames::write_with_build_ids(render::Lines& lines, const mca::StackTrace& trace, bool broke_off) const {
  const char* stopped = broke_off ? mca::unwinder_broke_off : nullptr;
  const auto frames = trace.frames();
  for (size_t index = 0; index < frames.size(); ++index) {
    const mca::RawFrame& frame = frames[index];
    if ((frame.flags & RANKSTACK_FRAME_EXACT) == 0 && module_count_ != 0 &&
        module_at(frame.lookup_address()) == nullptr) {
      stopped = mca::untrusted_return_address;
      break;
    }
    lines.frame(frame.depth, place_of(frame));
    if (const auto& [name, start] = functions_[index]; !name.empty()) {
      lines.detail(safe::Escaped{name}, '+', safe::Hex{frame.pc - start});
    }
    lines.left_out(mca::left_out_after(frames, index, trace.depth()), frame.cycle);
  }
  if (stopped != nullptr) lines.stopped(stopped);
  for (const Module& module : std::span(modules_.data(), module_count_)) {
    if (module.image) lines.build_id(module.path, safe::FixedText<72>(safe::HexBytes{module.image->build_id()}).view());
  }
}

}  // namespace rankstack::agent
