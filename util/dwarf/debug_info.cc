#include "util/dwarf/debug_info.h"

#include <fmt/format.h>
#include <libdeflate.h>
#include <unistd.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>

#include "util/process/parallel.h"

namespace rankstack::dwarf {
namespace {

constexpr uint32_t compressed_with_zstd = 2;  // ELFCOMPRESS_ZSTD, which older <elf.h> lacks
constexpr int populate_write = 23;            // MADV_POPULATE_WRITE, likewise
constexpr size_t alignment = 8;
constexpr size_t worth_a_thread = 1 << 20;

constexpr std::array<std::string_view, 9> sections_in_use{".debug_info",        ".debug_abbrev", ".debug_str",
                                                          ".debug_line_str",    ".debug_line",   ".debug_addr",
                                                          ".debug_str_offsets", ".debug_ranges", ".debug_rnglists"};

bool is_in_use(const Section& section, Reach reach) {
  return std::ranges::count(sections_in_use, section.name) != 0 ||
         (reach == Reach::variables && section.name.starts_with(".debug_loc"));
}

std::optional<Elf64_Chdr> compression_of(const Section& section) {
  Elf64_Chdr compression{};
  if ((section.header->sh_flags & SHF_COMPRESSED) == 0 || section.contents.size() < sizeof compression) {
    return std::nullopt;
  }
  std::memcpy(&compression, section.contents.data(), sizeof compression);
  return compression;
}

uint64_t inflated_size(const ElfFile& file, uint64_t room, Reach reach) {
  uint64_t total = 0;
  for (const Section& section : file.sections()) {
    const auto compression = compression_of(section);
    if (!compression || !is_in_use(section, reach)) continue;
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

// For the whole pages among these bytes.
void advise(Bytes bytes, int advice) {
  const auto page_size = static_cast<uint64_t>(getpagesize());
  const uint64_t start = (reinterpret_cast<uint64_t>(bytes.data()) + page_size - 1) / page_size * page_size;
  const uint64_t end = reinterpret_cast<uint64_t>(bytes.data() + bytes.size()) / page_size * page_size;
  if (start < end) madvise(reinterpret_cast<void*>(start), end - start, advice);
}

// Maps the file again with room behind it, inflates into that room, and points the section headers there.
ElfFile open_inflated(const ElfFile& original, uint64_t room, Reach reach) {
  const uint64_t needed = inflated_size(original, room, reach);
  auto file = ElfFile::open(original.path(), needed);
  if (!file || file->build_id() != original.build_id() || inflated_size(*file, room, reach) != needed) {
    throw std::runtime_error(fmt::format("{} cannot be mapped", original.path()));
  }

  struct Job {
    const Section* section;
    uint32_t method;
    std::span<std::byte> into;
  };
  std::vector<Job> jobs;
  uint64_t offset = file->bytes().size();
  const std::span image(file->spare().data() - offset, offset + needed);
  for (const Section& section : file->sections()) {
    const auto compression = compression_of(section);
    if (compression && is_in_use(section, reach)) {
      offset = (offset + alignment - 1) / alignment * alignment;
      jobs.push_back({&section, compression->ch_type, image.subspan(offset, compression->ch_size)});
      section.header->sh_offset = offset;
      section.header->sh_size = compression->ch_size;
      section.header->sh_flags &= ~uint64_t{SHF_COMPRESSED};
      offset += compression->ch_size;
    } else if (compression || section.name == ".gnu_debugaltlink") {
      // Hidden from libdw, which would inflate the one, and follow the other without checking the build ID.
      section.header->sh_type = SHT_NOBITS;
    }
  }

  if (needed != 0) advise(image, MADV_HUGEPAGE);
  std::ranges::sort(jobs, std::greater(), [](const Job& job) { return job.into.size(); });
  process::parallel_for(jobs.size(), needed > worth_a_thread, [&](size_t index) {
    const auto& [section, method, into] = jobs[index];
    // The largest section takes longest, so the next thread first spares it its page faults.
    if (index == 1) advise(jobs[0].into, populate_write);
    if (!inflate(method, section->contents.subspan(sizeof(Elf64_Chdr)), into)) {
      throw std::runtime_error(fmt::format("{} in {} is damaged", section->name, original.path()));
    }
    advise(section->contents, MADV_DONTNEED);
  });
  file->reload();
  return std::move(*file);
}

}  // namespace

DebugInfo::DebugInfo(const ElfFile& file, const ElfFile* shared_part, uint64_t room, Reach reach)
    : file_(open_inflated(file, room, reach)) {
  if (shared_part != nullptr) shared_part_ = open_inflated(*shared_part, room, reach);
  is_as_on_disk_ = shared_part == nullptr && file_.bytes().size() == file.bytes().size() &&
                   file.section(".gnu_debugaltlink") == nullptr;
}

DwarfHandle::DwarfHandle(const DebugInfo& debug) {
  // libdw looks for .dwo files beside the binary only if it has opened that itself.
  if (debug.is_as_on_disk_) fd_ = safe::open_file(debug.file_.path().c_str());
  main_ = open(debug.file_, fd_.get());
  if (debug.shared_part_) {
    shared_part_ = open(*debug.shared_part_, -1);
    dwarf_setalt(main_.dwarf.get(), shared_part_.dwarf.get());
  }
}

DwarfHandle::Opened DwarfHandle::open(const ElfFile& file, int fd) {
  Opened opened;
  auto* image = const_cast<char*>(reinterpret_cast<const char*>(file.bytes().data()));
  opened.elf.reset(fd >= 0 ? elf_begin(fd, ELF_C_READ_MMAP, nullptr) : elf_memory(image, file.bytes().size()));
  opened.dwarf.reset(dwarf_begin_elf(opened.elf.get(), DWARF_C_READ, nullptr));
  if (!opened.dwarf) throw std::runtime_error(fmt::format("{} is damaged: {}", file.path(), dwarf_errmsg(-1)));
  return opened;
}

}  // namespace rankstack::dwarf
