// Turns addresses in one binary into functions, files, lines and inlined callers.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "util/dwarf/debug_files.h"
#include "util/dwarf/elf_file.h"
#include "util/dwarf/source_location.h"

namespace rankstack::dwarf {

struct Binary {
  const ElfFile* file;  // null if it cannot be had; its debug file may still be found by the build ID
  std::string path;     // where it was installed
  std::string build_id;
};

struct Symbolized {
  std::vector<SourceLocation> locations;  // one for each address
  std::string problem;                    // why debug information that exists could not be used
};

// `addresses` are sorted, and as the linker saw them. `room` is how many bytes may be spent on inflating.
Symbolized symbolize(const Binary& binary, std::span<const uint64_t> addresses, const DebugRoots& roots, uint64_t room);

}  // namespace rankstack::dwarf
