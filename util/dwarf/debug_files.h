// Finds separate debug files, in the places where gdb looks. A file is taken only if its build ID or checksum
// proves that it belongs to the binary.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "util/dwarf/elf_file.h"

namespace rankstack::dwarf {

// Folders laid out like /usr/lib/debug.
using DebugRoots = std::vector<std::string>;

std::optional<ElfFile> find_by_build_id(const std::string& build_id, const DebugRoots& roots);

// `path` is where the binary was installed.
std::optional<ElfFile> find_by_debuglink(const ElfFile& binary, const std::string& path, const DebugRoots& roots);

// The file into which dwz moved what several debug files had in common.
std::optional<ElfFile> find_shared_part(const ElfFile& debug_file, const DebugRoots& roots);

}  // namespace rankstack::dwarf
