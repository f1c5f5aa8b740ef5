#include "util/safe/loaded_image.h"

#include <cstring>

namespace rankstack::safe {
namespace {

void read_build_id(ReadMemory read, const Elf64_Phdr& notes, LoadedImage& image) {
  const uint64_t alignment = notes.p_align == 8 ? 8 : 4;
  const auto aligned = [&](uint64_t address) { return (address + alignment - 1) & ~(alignment - 1); };
  struct {
    Elf64_Nhdr header;
    std::array<char, 4> name;
  } note{};

  uint64_t address = image.bias + notes.p_vaddr;
  const uint64_t end = address + notes.p_filesz;
  while (address + sizeof note <= end && read(address, &note, sizeof note)) {
    const uint64_t contents = aligned(address + sizeof note.header + note.header.n_namesz);
    const size_t size = note.header.n_descsz;
    if (note.header.n_type == NT_GNU_BUILD_ID && note.name == std::to_array(ELF_NOTE_GNU) &&
        size <= image.build_id_bytes.size() && read(contents, image.build_id_bytes.data(), size)) {
      image.build_id_size = size;
    }
    address = aligned(contents + size);
  }
}

}  // namespace

void for_each_segment(ReadMemory read, uint64_t header, FunctionRef<void(const Elf64_Phdr&)> visit) {
  // Only the first page is known to be mapped.
  constexpr uint64_t first_page = 4096;
  Elf64_Ehdr elf{};
  if (header == 0 || !read(header, &elf, sizeof elf) || std::memcmp(elf.e_ident, ELFMAG, SELFMAG) != 0 ||
      elf.e_ident[EI_CLASS] != ELFCLASS64 || elf.e_phoff > first_page) {
    return;
  }
  for (size_t index = 0; index < elf.e_phnum; ++index) {
    Elf64_Phdr segment{};
    const uint64_t offset = elf.e_phoff + index * sizeof segment;
    if (offset + sizeof segment > first_page || !read(header + offset, &segment, sizeof segment)) return;
    visit(segment);
  }
}

std::optional<LoadedImage> read_loaded_image(ReadMemory read, const Mapping& code) {
  std::optional<LoadedImage> image;
  for_each_segment(read, code.file_start, [&](const Elf64_Phdr& segment) {
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0 &&
        segment.p_offset < code.offset + (code.end - code.start) && code.offset < segment.p_offset + segment.p_filesz) {
      image = {.header = code.file_start, .bias = code.start - code.offset + segment.p_offset - segment.p_vaddr};
    }
  });
  if (!image) return std::nullopt;
  for_each_segment(read, code.file_start, [&, &found = *image](const Elf64_Phdr& segment) {
    if (segment.p_type == PT_NOTE) read_build_id(read, segment, found);
  });
  return image;
}

}  // namespace rankstack::safe
