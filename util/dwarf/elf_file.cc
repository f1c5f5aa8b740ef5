#include "util/dwarf/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "util/safe/io.h"

namespace rankstack::dwarf {

std::optional<ElfFile> ElfFile::open(const std::string& path, size_t spare) {
  // O_NONBLOCK, in case the path is a FIFO.
  const safe::ScopedFd fd = safe::open_file(path.c_str(), O_RDONLY | O_NONBLOCK);
  struct stat status{};
  if (!fd || fstat(fd.get(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;

  const auto size = static_cast<size_t>(status.st_size);
  safe::ScopedPages image(size + spare);
  if (!image.map_file(fd.get(), size)) return std::nullopt;
  auto file = from_memory(std::move(image), size);
  if (file) file->path_ = path;
  return file;
}

std::optional<ElfFile> ElfFile::from_memory(safe::ScopedPages image, size_t size) {
  ElfFile file;
  file.image_ = std::move(image);
  file.size_ = size;
  if (!file.load()) return std::nullopt;
  return file;
}

bool ElfFile::reload() {
  size_ = image_.bytes().size();
  return load();
}

bool ElfFile::load() {
  elf_version(EV_CURRENT);
  sections_.clear();
  code_ = {};
  elf_.reset(elf_memory(image_.characters().data(), size_));
  const Elf64_Ehdr* header = elf64_getehdr(elf());
  size_t count = 0;
  size_t names_index = 0;
  if (header == nullptr || header->e_ident[EI_DATA] != ELFDATA2LSB || elf_getshdrnum(elf(), &count) != 0) {
    return false;
  }
  if (count == 0 || elf_getshdrstrndx(elf(), &names_index) != 0 || names_index >= count ||
      header->e_shoff % alignof(Elf64_Shdr) != 0 || header->e_shoff > size_ ||
      count > (size_ - header->e_shoff) / sizeof(Elf64_Shdr)) {
    is_cut_short_ = header->e_shoff != 0;
    return true;  // Its segments may still be of use.
  }

  const auto contents_of = [&](const Elf64_Shdr& section) {
    const bool is_present =
        section.sh_type != SHT_NOBITS && section.sh_offset <= size_ && section.sh_size <= size_ - section.sh_offset;
    return is_present ? bytes().subspan(section.sh_offset, section.sh_size) : Bytes();
  };
  const std::span headers(reinterpret_cast<Elf64_Shdr*>(image_.bytes().data() + header->e_shoff), count);
  const Bytes names = contents_of(headers[names_index]);
  for (Elf64_Shdr& section : headers) {
    sections_.push_back({string_at(names, section.sh_name), &section, contents_of(section)});
    is_cut_short_ |= section.sh_type != SHT_NOBITS && section.sh_type != SHT_NULL &&
                     sections_.back().contents.size() != section.sh_size;
    if ((section.sh_flags & SHF_EXECINSTR) != 0) code_.add(section.sh_addr, section.sh_addr + section.sh_size, true);
  }
  code_.finish(std::less());
  return true;
}

const Section* ElfFile::section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found != sections_.end() && !found->contents.empty() ? &*found : nullptr;
}

Bytes ElfFile::contents(std::string_view name) const {
  const Section* found = section(name);
  return found != nullptr ? found->contents : Bytes();
}

std::pair<uint64_t, uint64_t> ElfFile::code_extent() const {
  const auto ranges = code_.ranges();
  return ranges.empty() ? std::pair<uint64_t, uint64_t>() : std::pair(ranges.front().start, ranges.back().end);
}

std::string why_not_elf(const std::string& path) {
  const safe::ScopedFd fd = safe::open_file(path.c_str(), O_RDONLY | O_NONBLOCK);
  if (!fd) return fmt::format("cannot read {}: {}", path, std::strerror(fd.error()));
  return path + " is not a whole 64-bit ELF file";
}

std::string ElfFile::build_id() const {
  const void* id = nullptr;
  const ssize_t size = dwelf_elf_gnu_build_id(elf(), &id);
  return size > 0 ? to_hex({static_cast<const std::byte*>(id), static_cast<size_t>(size)}) : std::string();
}

std::string_view string_at(Bytes table, uint64_t offset) {
  if (offset >= table.size()) return {};
  const std::string_view rest(reinterpret_cast<const char*>(table.data()) + offset, table.size() - offset);
  const size_t end = rest.find('\0');
  return end == std::string_view::npos ? std::string_view() : rest.substr(0, end);
}

std::string to_hex(Bytes bytes) { return fmt::format("{:02x}", fmt::join(bytes, "")); }

}  // namespace rankstack::dwarf
