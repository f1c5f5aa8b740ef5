#include "util/process/module_file.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include "util/dwarf/symbol_table.h"

namespace rankstack::process {
namespace {

std::optional<dwarf::ElfFile> open_if_mapped(const std::string& path, const Module& module) {
  auto file = dwarf::ElfFile::open(path);
  if (!file) return std::nullopt;
  if (!module.build_id.empty()) return file->build_id() == module.build_id ? std::move(file) : std::nullopt;

  // The device is not compared: overlayfs and btrfs show a different one in /proc/PID/maps.
  struct stat status{};
  const bool is_same = stat(path.c_str(), &status) == 0 && status.st_ino == module.code.inode;
  return is_same ? std::move(file) : std::nullopt;
}

}  // namespace

std::optional<dwarf::ElfFile> open_module_file(const AddressSpace& space, int pid, const Module& module) {
  if (module.code.inode == 0) return std::nullopt;
  // map_files reaches a deleted library, but only for a privileged user.
  for (const std::string& path :
       {module.path, fmt::format("/proc/self/fd/{}", space.program_fd()),
        fmt::format("/proc/{}/map_files/{:x}-{:x}", pid, module.code.start, module.code.end)}) {
    if (auto file = open_if_mapped(path, module)) return file;
  }
  return std::nullopt;
}

std::optional<uint64_t> ModuleSymbols::find(std::string_view name) const {
  const auto address = file_ ? dwarf::find_symbol(*file_, name) : std::nullopt;
  return address ? std::optional(*address + bias_) : std::nullopt;
}

std::optional<dwarf::ElfFile> copy_module_from_memory(const AddressSpace& space, const Module& module) {
  std::vector<Elf64_Phdr> segments;
  uint64_t size = sizeof(Elf64_Ehdr);
  const auto read = [&](uint64_t address, void* into, size_t count) { return space.read(address, into, count); };
  safe::for_each_segment(read, module.image.header, [&](const Elf64_Phdr& segment) {
    const uint64_t end = segment.p_offset + segment.p_filesz;
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0 || end < segment.p_offset) return;
    segments.push_back(segment);
    size = std::max(size, end);
  });

  safe::ScopedPages image(size);
  if (!image) return std::nullopt;
  for (const Elf64_Phdr& segment : segments) {
    read(module.image.bias + segment.p_vaddr, image.bytes().data() + segment.p_offset, segment.p_filesz);
  }
  auto& header = *reinterpret_cast<Elf64_Ehdr*>(image.bytes().data());
  header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
  return dwarf::ElfFile::from_memory(std::move(image), size);
}

}  // namespace rankstack::process
