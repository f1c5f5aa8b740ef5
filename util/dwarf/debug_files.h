// Finds separate debug files, in the places where gdb looks. A file is taken only if its build ID or checksum
// proves that it belongs to the binary.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "util/dwarf/elf_file.h"

namespace rankstack::dwarf {

struct DebugSearch {
  std::vector<std::string> roots;  // folders laid out like /usr/lib/debug
  // If set, the last resort: gives the path of a file with this build ID, or nothing.
  std::function<std::string(const std::string& build_id)> fetch;
};

// `path` has folders that colons separate.
std::vector<std::string> split_folders(std::string_view path);

// `binary` may be null. `path` is where it was installed.
std::optional<ElfFile> find_debug_file(const ElfFile* binary, const std::string& path, const std::string& build_id,
                                       const DebugSearch& search);

// The file into which dwz moved what several debug files had in common.
std::optional<ElfFile> find_shared_part(const ElfFile& debug_file, const DebugSearch& search);

}  // namespace rankstack::dwarf
