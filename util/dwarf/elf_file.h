// A 64-bit ELF file, mapped privately so that its sections can be swapped for their inflated form in place.
#pragma once

#include <libelf.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "util/dwarf/range_map.h"
#include "util/safe/scoped_pages.h"

namespace rankstack::dwarf {

using Bytes = std::span<const std::byte>;

struct Section {
  std::string_view name;
  Elf64_Shdr* header;  // in the mapped image
  Bytes contents;      // empty if they are not in the file
};

class ElfFile {
 public:
  // Nothing if the path is not a readable ELF file. `spare` bytes are reserved after the file's own.
  static std::optional<ElfFile> open(const std::string& path, size_t spare = 0);
  // The first `size` bytes of `image` are the file.
  static std::optional<ElfFile> from_memory(safe::ScopedPages image, size_t size);

  Elf* elf() const { return elf_.get(); }
  const std::string& path() const { return path_; }
  Bytes bytes() const { return image_.bytes().first(size_); }
  std::span<std::byte> spare() const { return image_.bytes().subspan(size_); }

  std::span<const Section> sections() const { return sections_; }
  // Null unless the file holds the section's contents.
  const Section* section(std::string_view name) const;
  Bytes contents(std::string_view name) const;
  // Whether a section of instructions covers `address`. Separate debug files know this too. The linker leaves the
  // debug information of discarded code at or near 0, which is never code.
  bool is_code(uint64_t address) const { return address != 0 && code_.find(address) != nullptr; }
  // From the start of its first section of instructions to the end of its last.
  std::pair<uint64_t, uint64_t> code_extent() const;
  // Whether it ends before its section headers or one of its sections does.
  bool is_cut_short() const { return is_cut_short_; }
  const Elf64_Ehdr& header() const { return *reinterpret_cast<const Elf64_Ehdr*>(bytes().data()); }
  // In hex; empty if it has none.
  std::string build_id() const;

  // Reads the section headers again after they were edited. The spare bytes become part of the file.
  bool reload();

 private:
  bool load();

  std::string path_;
  safe::ScopedPages image_;
  size_t size_ = 0;
  std::unique_ptr<Elf, decltype(&elf_end)> elf_{nullptr, elf_end};
  std::vector<Section> sections_;
  RangeMap<bool> code_;
  bool is_cut_short_ = false;
};

// For a path that ElfFile::open has refused.
std::string why_not_elf(const std::string& path);

// The NUL-terminated string at `offset` in a string table; empty if there is none.
std::string_view string_at(Bytes table, uint64_t offset);

std::string to_hex(Bytes bytes);

}  // namespace rankstack::dwarf
