#include "util/dwarf/entry_reader.h"

#include <dwarf.h>

#include <algorithm>
#include <stdexcept>

namespace rankstack::dwarf {
namespace {

constexpr std::array<unsigned, EntryReader::noted_count> noted_names{
    DW_AT_sibling,   DW_AT_low_pc,    DW_AT_high_pc,     DW_AT_ranges,     DW_AT_abstract_origin,
    DW_AT_call_file, DW_AT_call_line, DW_AT_call_column, DW_AT_declaration};

constexpr int varying = -1;

[[noreturn]] void refuse() { throw std::runtime_error("its debug information is damaged"); }

}  // namespace

EntryReader::EntryReader(Dwarf_Die root)
    : unit_(root.cu), start_(static_cast<const std::byte*>(root.addr) - dwarf_cuoffset(&root)) {
  Dwarf* dwarf = dwarf_cu_getdwarf(unit_);
  const Dwarf_Off offset = dwarf_dieoffset(&root) - dwarf_cuoffset(&root);
  Dwarf_Off next = 0;
  Dwarf_Die last;
  if (dwarf_next_unit(dwarf, offset, &next, nullptr, &version_, nullptr, &address_size_, &offset_size_, nullptr,
                      nullptr) != 0 ||
      next <= offset || dwarf_offdie(dwarf, next - 1, &last) == nullptr) {
    refuse();
  }
  end_ = start_ + (next - offset);
}

int EntryReader::size_of(unsigned form) const {
  // clang-format off
  switch (form) {
    case DW_FORM_flag_present: case DW_FORM_implicit_const: return 0;
    case DW_FORM_data1: case DW_FORM_ref1: case DW_FORM_flag: case DW_FORM_strx1: case DW_FORM_addrx1: return 1;
    case DW_FORM_data2: case DW_FORM_ref2: case DW_FORM_strx2: case DW_FORM_addrx2: return 2;
    case DW_FORM_strx3: case DW_FORM_addrx3: return 3;
    case DW_FORM_data4: case DW_FORM_ref4: case DW_FORM_ref_sup4: case DW_FORM_strx4: case DW_FORM_addrx4: return 4;
    case DW_FORM_data8: case DW_FORM_ref8: case DW_FORM_ref_sig8: case DW_FORM_ref_sup8: return 8;
    case DW_FORM_data16: return 16;
    case DW_FORM_addr: return address_size_;
    case DW_FORM_ref_addr: return version_ == 2 ? address_size_ : offset_size_;
    case DW_FORM_strp: case DW_FORM_line_strp: case DW_FORM_strp_sup: case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt: case DW_FORM_GNU_strp_alt: return offset_size_;
    default: return varying;
  }
  // clang-format on
}

void EntryReader::skip_value(unsigned form, ByteReader& data) const {
  // clang-format off
  switch (form) {
    case DW_FORM_string: data.string(); break;
    case DW_FORM_exprloc: case DW_FORM_block: data.take(data.uleb()); break;
    case DW_FORM_block1: data.take(data.fixed(1)); break;
    case DW_FORM_block2: data.take(data.fixed(2)); break;
    case DW_FORM_block4: data.take(data.fixed(4)); break;
    case DW_FORM_sdata: case DW_FORM_udata: case DW_FORM_ref_udata: case DW_FORM_strx: case DW_FORM_addrx:
    case DW_FORM_loclistx: case DW_FORM_rnglistx: case DW_FORM_GNU_addr_index: case DW_FORM_GNU_str_index:
      data.uleb(); break;
    default: refuse();
  }
  // clang-format on
}

const EntryReader::Abbreviation& EntryReader::learn_abbreviation(uint64_t code, const std::byte* start) {
  constexpr uint64_t highest_code = 1 << 16;
  Dwarf_Die entry = die(start);
  const int tag = dwarf_tag(&entry);
  if (tag == DW_TAG_invalid || code > highest_code) refuse();

  auto result = std::make_unique<Abbreviation>(Abbreviation{static_cast<unsigned>(tag), dwarf_haschildren(&entry) > 0});
  unsigned name = 0;
  unsigned form = 0;
  Dwarf_Sword constant = 0;
  for (size_t index = 0; dwarf_getabbrevattr_data(entry.abbrev, index, &name, &form, &constant, nullptr) == 0;
       ++index) {
    const auto noted = static_cast<uint8_t>(std::ranges::find(noted_names, name) - noted_names.begin());
    const int size = size_of(form);
    if (form == 0 || form > UINT16_MAX) refuse();
    if (noted != noted_count) {
      result->forms[noted] = static_cast<uint16_t>(form);
      result->constants[noted] = constant;
    }
    if (noted != noted_count || size == varying) {
      result->steps.push_back(
          {std::exchange(result->last_size, 0), static_cast<uint16_t>(size == varying ? form : 0), noted});
    }
    result->last_size += std::max(size, 0);
  }
  abbreviations_.resize(std::max<size_t>(abbreviations_.size(), code + 1));
  return *(abbreviations_[code] = std::move(result));
}

EntryReader::Entry EntryReader::read(const std::byte* place) {
  Entry entry;
  entry.start = entry.end = place;
  if (place >= end_) return entry;
  ByteReader data({place, end_});
  if (const uint64_t code = data.uleb(); code != 0) {
    const bool is_known = code < abbreviations_.size() && abbreviations_[code];
    const Abbreviation& shape = is_known ? *abbreviations_[code] : learn_abbreviation(code, place);
    entry.abbreviation = &shape;
    entry.tag = shape.tag;
    entry.has_children = shape.has_children;
    for (const auto [fixed_size, varying_form, noted] : shape.steps) {
      data.take(fixed_size);
      if (noted != noted_count) entry.values[noted] = end_ - data.left();
      if (varying_form != 0) skip_value(varying_form, data);
    }
    data.take(shape.last_size);
  }
  entry.end = end_ - data.left();
  return entry;
}

const std::byte* EntryReader::skip(const Entry& entry) {
  size_t depth = 0;
  for (Entry next = entry;; next = read(next.end)) {
    if (next.tag == 0) {
      if (next.end >= end_) return end_;
      --depth;
    } else if (next.has_children && next.abbreviation->forms[sibling] == DW_FORM_ref4) {
      const uint64_t offset = ByteReader({next.values[sibling], end_}).fixed(4);
      if (offset > static_cast<uint64_t>(end_ - start_) || start_ + offset < next.end) refuse();
      next.end = start_ + offset;
    } else if (next.has_children) {
      ++depth;
    }
    if (depth == 0) return next.end;
  }
}

Dwarf_Attribute EntryReader::attribute(const Entry& entry, Noted which) const {
  auto* value = reinterpret_cast<unsigned char*>(const_cast<std::byte*>(entry.values[which]));
  const unsigned form = entry.abbreviation->forms[which];
  // The value of this form is not in the entry, and only number() knows it.
  return {noted_names[which], form != DW_FORM_implicit_const ? form : 0, value, unit_};
}

uint64_t EntryReader::number(const Entry& entry, Noted which) const {
  if (entry.abbreviation->forms[which] == DW_FORM_implicit_const) return entry.abbreviation->constants[which];
  Dwarf_Word value = 0;
  if (!entry.has(which)) return value;
  Dwarf_Attribute found = attribute(entry, which);
  dwarf_formudata(&found, &value);
  return value;
}

}  // namespace rankstack::dwarf
