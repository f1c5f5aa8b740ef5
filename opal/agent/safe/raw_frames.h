// Frames as module, offset and build ID, which needs no debug information and no other process.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "mca/backtrace/safe/stack_trace.h"
#include "opal/render/safe/lines.h"
#include "util/safe/dynamic_section.h"
#include "util/safe/loaded_image.h"

namespace rankstack::agent {

class RawFrames {
 public:
  // Finds each frame's module in this process. If that faults, what it had found can still be written.
  void resolve(const mca::StackTrace& trace);
  // Much faster, but it trusts the loader's lists, which lie on the heap, and finds no build IDs. Returns whether they
  // had every frame.
  bool resolve_through_loader(const mca::StackTrace& trace);

  // One line for a frame, as backtrace_symbols_fd has it, without the innermost `strip`.
  void write_as_glibc(render::Lines& lines, const mca::StackTrace& trace, uint32_t strip) const;
  // As in a crash report: always with the module's offset, and followed by the build IDs.
  void write_with_build_ids(render::Lines& lines, const mca::StackTrace& trace, bool broke_off) const;

 private:
  struct Module {
    safe::Mapping code;
    std::string_view path;
    std::optional<safe::LoadedImage> image;
  };

  void forget(const mca::StackTrace& trace);
  void find_modules(const mca::StackTrace& trace);
  void name_functions(const Module& module, const safe::DynamicSection& dynamic, const mca::StackTrace& trace);
  const Module* module_at(uint64_t address) const;
  render::Place place_of(const mca::RawFrame& frame) const;

  std::array<Module, 64> modules_{};
  size_t module_count_ = 0;
  std::array<safe::DynamicSection::Function, mca::StackTrace::capacity> functions_{};
  // Those of one module.
  std::array<uint64_t, mca::StackTrace::capacity> sorted_addresses_;
  std::array<safe::DynamicSection::Function, mca::StackTrace::capacity> sorted_functions_;
  size_t path_bytes_used_ = 0;
  std::array<char, 16 << 10> paths_;
};

}  // namespace rankstack::agent
