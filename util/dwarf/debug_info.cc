#include "util/dwarf/debug_info.h"

#include <fmt/format.h>
#include <libdeflate.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>

namespace rankstack::dwarf {
namespace {

constexpr uint32_t compressed_with_zstd = 2;  // ELFCOMPRESS_ZSTD, which older <elf.h> lacks
constexpr size_t alignment = 8;

constexpr std::array<std::string_view, 9> sections_in_use{".debug_info",        ".debug_abbrev", ".debug_str",
                                                          ".debug_line_str",    ".debug_line",   ".debug_addr",
                                                          ".debug_str_offsets", ".debug_ranges", ".debug_rnglists"};

bool is_in_use(const Section& section) { return std::ranges::count(sections_in_use, section.name) != 0; }

std::optional<Elf64_Chdr> compression_of(const Section& section) {
  Elf64_Chdr compression{};
  if ((section.header->sh_flags & SHF_COMPRESSED) == 0 || section.contents.size() < sizeof compression) {
    return std::nullopt;
  }
  std::memcpy(&compression, section.contents.data(), sizeof compression);
  return compression;
}

uint64_t inflated_size(const ElfFile& file, uint64_t room) {
  uint64_t total = 0;
  for (const Section& section : file.sections()) {
    const auto compression = compression_of(section);
    if (!compression || !is_in_use(section)) continue;
    total += compression->ch_size + alignment;
    if (compression->ch_size > room || total > room) {
      throw std::runtime_error("its debug information does not fit in the memory that is left");
    }
  }
  return total;
}

bool inflate(uint32_t method, Bytes from, std::span<std::byte> into) {
  if (method == compressed_with_zstd) {
    return ZSTD_decompress(into.data(), into.size(), from.data(), from.size()) == into.size();
  }
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  return method == ELFCOMPRESS_ZLIB && decompressor &&
         libdeflate_zlib_decompress(decompressor.get(), from.data(), from.size(), into.data(), into.size(), nullptr) ==
             LIBDEFLATE_SUCCESS;
}

// Maps the file again with room behind it, inflates into that room, and points the section headers there.
ElfFile open_inflated(const ElfFile& original, uint64_t room) {
  const uint64_t needed = inflated_size(original, room);
  auto file = ElfFile::open(original.path(), needed);
  if (!file || file->build_id() != original.build_id() || inflated_size(*file, room) != needed) {
    throw std::runtime_error(fmt::format("{} cannot be mapped", original.path()));
  }

  uint64_t offset = file->bytes().size();
  const std::span image(file->spare().data() - offset, offset + needed);
  if (needed != 0) madvise(image.data(), image.size(), MADV_HUGEPAGE);
  for (const Section& section : file->sections()) {
    const auto compression = compression_of(section);
    if (compression && is_in_use(section)) {
      offset = (offset + alignment - 1) / alignment * alignment;
      if (!inflate(compression->ch_type, section.contents.subspan(sizeof *compression),
                   image.subspan(offset, compression->ch_size))) {
        throw std::runtime_error(fmt::format("{} in {} is damaged", section.name, original.path()));
      }
      section.header->sh_offset = offset;
      section.header->sh_size = compression->ch_size;
      section.header->sh_flags &= ~uint64_t{SHF_COMPRESSED};
      offset += compression->ch_size;
    } else if (compression || section.name == ".gnu_debugaltlink") {
      // Hidden from libdw, which would inflate the one, and follow the other without checking the build ID.
      section.header->sh_type = SHT_NOBITS;
    }
  }
  file->reload();
  return std::move(*file);
}

}  // namespace

DebugInfo::DebugInfo(const ElfFile& file, const DebugRoots& roots, uint64_t room) : file_(open_inflated(file, room)) {
  dwarf_.reset(dwarf_begin_elf(file_.elf(), DWARF_C_READ, nullptr));
  if (!dwarf_) throw std::runtime_error(fmt::format("{}: {}", file.path(), dwarf_errmsg(-1)));

  const auto shared = find_shared_part(file, roots);
  if (shared && shared->section(".gnu_debugaltlink") == nullptr) {
    shared_part_ = std::make_unique<DebugInfo>(*shared, roots, room);
    dwarf_setalt(dwarf(), shared_part_->dwarf());
  }
}

}  // namespace rankstack::dwarf
