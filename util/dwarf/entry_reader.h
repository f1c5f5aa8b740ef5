// Walks the entries of one unit. Most entries are only stepped over, and libdw would look up each one's abbreviation
// under a lock and scan it once for every attribute that is asked for. The values are still decoded by libdw.
#pragma once

#include <elfutils/libdw.h>

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "util/dwarf/byte_reader.h"

namespace rankstack::dwarf {

class EntryReader {
  struct Abbreviation;

 public:
  // The attributes whose place is noted.
  enum Noted : uint8_t {
    sibling,
    low_pc,
    high_pc,
    ranges,
    origin,
    call_file,
    call_line,
    call_column,
    declaration,
    noted_count
  };

  // Attributes are given as libdw has them.
  struct Entry {
    unsigned tag = 0;  // 0 at the end of a list of children
    bool has_children = false;
    const std::byte* start = nullptr;
    const std::byte* end = nullptr;  // of its attributes, where its children start
    const Abbreviation* abbreviation = nullptr;
    std::array<const std::byte*, noted_count> values;

    bool has(Noted attribute) const { return abbreviation->forms[attribute] != 0; }
  };

  // This and all below throw std::runtime_error if the unit is damaged.
  explicit EntryReader(Dwarf_Die root);

  Entry read(const std::byte* place);
  // Where the entry's next sibling starts.
  const std::byte* skip(const Entry& entry);

  // Calls `visit` with each child. It returns where the child's next sibling starts, and so does this for `parent`.
  const std::byte* for_each_child(const Entry& parent, const auto& visit) {
    if (!parent.has_children) return parent.end;
    for (const std::byte* place = parent.end;;) {
      const Entry child = read(place);
      if (child.tag == 0) return child.end;
      place = visit(child);
    }
  }

  Dwarf_Die die(const std::byte* start) const { return {const_cast<std::byte*>(start), unit_, nullptr, 0}; }
  // The entry must have it.
  Dwarf_Attribute attribute(const Entry& entry, Noted which) const;
  // 0 if the entry does not have it.
  uint64_t number(const Entry& entry, Noted which) const;

 private:
  // A run of attributes of known size, and then one that is noted, or whose size is in the data.
  struct Step {
    uint32_t fixed_size = 0;
    uint16_t varying_form = 0;
    uint8_t noted = noted_count;
  };

  struct Abbreviation {
    unsigned tag = 0;
    bool has_children = false;
    std::array<uint16_t, noted_count> forms{};
    std::array<int64_t, noted_count> constants{};  // for DW_FORM_implicit_const
    std::vector<Step> steps;
    uint32_t last_size = 0;
  };

  const Abbreviation& learn_abbreviation(uint64_t code, const std::byte* start);
  int size_of(unsigned form) const;
  void skip_value(unsigned form, ByteReader& data) const;

  Dwarf_CU* unit_;
  const std::byte* start_;  // of the unit's header
  const std::byte* end_ = nullptr;
  Dwarf_Half version_ = 0;
  uint8_t address_size_ = 0;
  uint8_t offset_size_ = 0;
  std::vector<std::unique_ptr<Abbreviation>> abbreviations_;  // by code
};

}  // namespace rankstack::dwarf
