// Any bytes as an ELF file, through the symbol table, the line tables, the tree of entries and the index's encoder.
#include <sys/mman.h>

#include "util/dwarf/symbolizer.h"

using namespace rankstack;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {  // NOLINT: libFuzzer's name
  const safe::ScopedFd fd(memfd_create("input", 0));
  safe::write_all(fd.get(), {reinterpret_cast<const char*>(data), size});
  const std::string path = "/proc/self/fd/" + std::to_string(fd.get());
  auto file = dwarf::ElfFile::open(path);
  if (!file) return 0;
  try {
    dwarf::DwarfFrames frames(dwarf::DebugInfo(*file, nullptr, 1 << 24, dwarf::Reach::lines));
    dwarf::encode_index(frames.all_rows(), "");
  } catch (const std::runtime_error&) {
    return 0;
  }

  std::vector<uint64_t> addresses(64, file->code_extent().first);
  for (size_t index = 0; index < addresses.size(); ++index) addresses[index] += 13 * index;
  const dwarf::SymbolizerOptions options;
  dwarf::Symbolizer({std::move(file), path, ""}, options).locate(addresses);
  return 0;
}
