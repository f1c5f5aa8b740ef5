// A file's DWARF, opened with libdw. Compressed sections are inflated here and not by libdw: libdeflate is
// about three times as fast as its zlib, only the sections in use are inflated, and zstd is understood.
#pragma once

#include <elfutils/libdw.h>

#include <memory>

#include "util/dwarf/debug_files.h"
#include "util/dwarf/elf_file.h"

namespace rankstack::dwarf {

class DebugInfo {
 public:
  static bool is_in(const ElfFile& file) { return file.section(".debug_info") != nullptr; }

  // Throws std::runtime_error if the information is damaged, or would inflate to more than `room` bytes.
  DebugInfo(const ElfFile& file, const DebugRoots& roots, uint64_t room);

  Dwarf* dwarf() const { return dwarf_.get(); }
  // With its sections inflated.
  const ElfFile& file() const { return file_; }

 private:
  ElfFile file_;
  std::unique_ptr<DebugInfo> shared_part_;
  std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf_{nullptr, dwarf_end};
};

}  // namespace rankstack::dwarf
