#include "util/dwarf/debug_files.h"

#include <elfutils/libdwelf.h>
#include <fmt/format.h>
#include <libdeflate.h>

#include <filesystem>

#include "util/safe/strings.h"

namespace rankstack::dwarf {
namespace {

std::optional<ElfFile> open_with_build_id(const std::string& path, const std::string& build_id) {
  auto file = ElfFile::open(path);
  return file && file->build_id() == build_id ? std::move(file) : std::nullopt;
}

std::optional<ElfFile> find_by_build_id(const std::string& build_id, const DebugSearch& search) {
  if (build_id.size() <= 2) return std::nullopt;
  for (const std::string& root : search.roots) {
    const auto path = fmt::format("{}/.build-id/{}/{}.debug", root, build_id.substr(0, 2), build_id.substr(2));
    if (auto file = open_with_build_id(path, build_id)) return file;
  }
  return std::nullopt;
}

std::optional<ElfFile> find_by_debuglink(const ElfFile& binary, const std::string& path, const DebugSearch& search) {
  GElf_Word checksum = 0;
  const char* name = dwelf_elf_gnu_debuglink(binary.elf(), &checksum);
  if (name == nullptr) return std::nullopt;

  std::error_code ignored;
  const std::string home =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored).parent_path();
  std::vector<std::string> folders{home, home + "/.debug"};
  for (const std::string& root : search.roots) folders.insert(folders.end(), {root + home, root});

  const std::string build_id = binary.build_id();
  for (const std::string& folder : folders) {
    auto file = ElfFile::open(fmt::format("{}/{}", folder, name));
    // The link may have the binary's own name.
    if (!file || file->section(".gnu_debuglink") != nullptr) continue;
    const Bytes bytes = file->bytes();
    if (build_id.empty() ? libdeflate_crc32(0, bytes.data(), bytes.size()) == checksum : file->build_id() == build_id) {
      return file;
    }
  }
  return std::nullopt;
}

std::optional<ElfFile> fetch(const std::string& build_id, const DebugSearch& search) {
  return search.fetch && !build_id.empty() ? open_with_build_id(search.fetch(build_id), build_id) : std::nullopt;
}

}  // namespace

std::vector<std::string> split_folders(std::string_view path) {
  std::vector<std::string> folders;
  while (!path.empty()) folders.emplace_back(safe::trim(safe::take_field(path, ":")));
  std::erase(folders, "");
  return folders;
}

std::optional<ElfFile> find_debug_file(const ElfFile* binary, const std::string& path, const std::string& build_id,
                                       const DebugSearch& search) {
  auto file = find_by_build_id(build_id, search);
  if (!file && binary != nullptr) file = find_by_debuglink(*binary, path, search);
  return file ? std::move(file) : fetch(build_id, search);
}

std::optional<ElfFile> find_shared_part(const ElfFile& debug_file, const DebugSearch& search) {
  // The section holds a path, NUL, and the build ID.
  const Bytes link = debug_file.contents(".gnu_debugaltlink");
  const std::string_view name = string_at(link, 0);
  if (name.empty()) return std::nullopt;
  const std::string build_id = to_hex(link.subspan(name.size() + 1));

  std::error_code ignored;
  const auto home = std::filesystem::canonical(debug_file.path(), ignored).parent_path();
  if (auto file = open_with_build_id(home / name, build_id)) return file;
  return find_debug_file(nullptr, {}, build_id, search);
}

}  // namespace rankstack::dwarf
