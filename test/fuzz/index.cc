// Any bytes as the tables of an index, with checksums that fit them.
#include <algorithm>
#include <stdexcept>

#include "util/dwarf/index_file.h"

using namespace rankstack;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {  // NOLINT: libFuzzer's name
  std::string file = dwarf::encode_index({}, "identity");
  file.resize(file.find("identity\n") + 9);
  dwarf::append_checksums(file.append(reinterpret_cast<const char*>(data), size));
  safe::ScopedPages image(file.size());
  std::ranges::copy(file, image.characters().begin());
  try {
    dwarf::IndexFile(std::move(image), "identity").look_up(std::array<uint64_t, 4>{0, 0x1100, 0x1200, UINT64_MAX});
  } catch (const std::runtime_error&) {
    return 0;
  }
  return 0;
}
