// The container of one of NVIDIA's GPU core dumps: an ELF file whose sections are tables, each of which belongs to one
// row of another. libelf would make an object of each of its million sections, whose headers are not even aligned.
#pragma once

#include <elf.h>

#include <cstring>
#include <vector>

#include "util/dwarf/elf_file.h"

namespace rankstack::cuda {

using dwarf::Bytes;

// Sections, by their type after SHT_LOUSER.
enum class Part : uint8_t {
  relocated_image = 7,
  callers,
  devices,
  contexts,
  multiprocessors,
  grids,
  blocks,
  warps,
  lanes,
  modules,
};

struct Row {
  Bytes bytes;
  uint32_t table = 0;  // the index of its section
  uint32_t index = 0;

  // Rows have grown with the drivers: what an older one lacks is zero, and what a newer one has added is passed over.
  template <class Layout>
  Layout as() const {
    Layout layout{};
    if (!bytes.empty()) std::memcpy(&layout, bytes.data(), std::min(bytes.size(), sizeof layout));
    return layout;
  }
};

bool starts_like_dump(std::string_view start);

// All of it throws std::runtime_error, with a clause such as "it is cut short".
class DumpFile {
 public:
  // The bytes must outlive this.
  explicit DumpFile(Bytes bytes);

  // Of the table that belongs to that row; for the devices, to none. `Layout::oldest_size` is the least that a row may
  // have.
  template <class Layout>
  std::vector<Row> rows(Part part, const Row& owner = {}) const {
    return rows(part, owner, Layout::oldest_size);
  }
  // Empty if there is no such section.
  Bytes contents(Part part, const Row& owner) const;
  std::string string(uint64_t offset) const;

 private:
  struct Entry {
    std::tuple<uint32_t, uint32_t, uint32_t> key;  // its type, and the table and the index of its owner
    uint32_t section;
    uint64_t row_size;
    Bytes contents;
  };

  const Entry* find(Part part, const Row& owner) const;
  std::vector<Row> rows(Part part, const Row& owner, size_t least_size) const;

  std::vector<Entry> entries_;  // sorted
  Bytes strings_;
};

// Whether one of an image's sections of code has been loaded at the address.
bool holds_code(Bytes image, uint64_t address);

}  // namespace rankstack::cuda
