// The answers for all addresses of a binary, as a file that is used where it is mapped. Each block has a checksum,
// which is checked when the block is first read: a look-up touches a few pages, and damage never gives a wrong line.
#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "util/dwarf/frame.h"
#include "util/safe/scoped_pages.h"

namespace rankstack::dwarf {

// `identity` says which debug information the rows came from. Empty if they are too many for the format.
std::string encode_index(std::span<const Row> rows, const std::string& identity);

// The last step of encode_index.
void append_checksums(std::string& file);

class IndexFile {
 public:
  // These throw std::runtime_error if the index is damaged, or is not of this identity and this release.
  IndexFile(safe::ScopedPages image, const std::string& identity);
  std::vector<Frame> look_up(std::span<const uint64_t> addresses);

  // Where each table starts in the file, and how many rows there are.
  struct Header {
    uint64_t addresses;
    uint64_t row_frames;
    uint64_t frames;
    uint64_t functions;
    uint64_t files;
    uint64_t strings;
    uint64_t row_count;
  };
  struct Text {
    uint32_t offset;
    uint32_t size;
  };

 private:
  std::string_view checked(uint64_t offset, uint64_t size);
  template <class T>
  T entry(uint64_t table, uint64_t index);
  std::string_view text(Text place);
  Frame frame(uint32_t number, int nesting);
  const Function* function(uint32_t number);
  const SourceFile* file(uint32_t number);

  safe::ScopedPages image_;
  uint64_t checked_size_ = 0;  // what comes before the checksums
  std::vector<bool> is_block_checked_;
  Header header_{};
  std::unordered_map<uint32_t, Frame> callers_;
  std::unordered_map<uint32_t, Function> functions_;
  std::unordered_map<uint32_t, SourceFile> files_;
};

}  // namespace rankstack::dwarf
