// A file's DWARF, ready for libdw. Compressed sections are inflated here and not by libdw: libdeflate is
// about three times as fast as its zlib, only the sections in use are inflated, and zstd is understood.
#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <optional>

#include "util/dwarf/elf_file.h"
#include "util/safe/io.h"

namespace rankstack::dwarf {

// How much of it is wanted.
enum class Reach : uint8_t { lines, variables };

class DebugInfo {
 public:
  static bool is_in(const ElfFile& file) { return file.section(".debug_info") != nullptr; }

  // `shared_part` is from dwz, or null. Throws std::runtime_error if the information is damaged, or would inflate to
  // more than `room` bytes.
  DebugInfo(const ElfFile& file, const ElfFile* shared_part, uint64_t room, Reach reach);

  // With its sections inflated.
  const ElfFile& file() const { return file_; }

 private:
  friend class DwarfHandle;

  ElfFile file_;
  std::optional<ElfFile> shared_part_;
  bool is_as_on_disk_ = false;
};

// libdw's view of it. A handle is for one thread at a time; several share the inflated sections.
class DwarfHandle {
 public:
  explicit DwarfHandle(const DebugInfo& debug);

  Dwarf* get() const { return main_.dwarf.get(); }

 private:
  struct Opened {
    std::unique_ptr<Elf, decltype(&elf_end)> elf{nullptr, elf_end};
    std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf{nullptr, dwarf_end};
  };

  static Opened open(const ElfFile& file, int fd);

  safe::ScopedFd fd_;
  Opened shared_part_;
  Opened main_;
};

}  // namespace rankstack::dwarf
