#include "util/values/entries.h"

#include <algorithm>

namespace rankstack::values {
namespace {

// A damaged file may link its entries in a circle.
constexpr int longest_chain = 32;

std::optional<Member> find_member(Entry structure, uint64_t offset, int depth) {
  if (!is_structure(structure) || depth > longest_chain) return std::nullopt;
  for (const Entry& child : children_of(structure)) {
    const bool is_base = tag_of(child) == DW_TAG_inheritance;
    const auto start = number_of(child, DW_AT_data_member_location);
    const Entry type = type_of(child);
    if ((!is_base && tag_of(child) != DW_TAG_member) || !start || attribute_of(child, DW_AT_bit_size)) continue;
    if (offset < *start || offset - *start >= size_of(type).value_or(1)) continue;

    std::optional<Member> inner = find_member(type, offset - *start, depth + 1);
    const std::string name(name_of(child));
    if (inner && name.empty()) return inner;
    // The inside of a library's class means nothing to its user.
    if (inner && !inner->path.starts_with('_'))
      return Member{name + '.' + inner->path, structure, inner->type, inner->offset};
    // An empty class shares its place with the next member.
    const bool is_empty = !inner && is_structure(type) && size_of(type) == 1;
    if (!name.empty() && !is_empty) return Member{name, structure, type, offset - *start};
  }
  return std::nullopt;
}

bool is_in_language(Entry entry, std::initializer_list<int> languages) {
  Entry unit;
  return exists(entry) && dwarf_diecu(&entry, &unit, nullptr, nullptr) != nullptr &&
         std::ranges::count(languages, dwarf_srclang(&unit)) != 0;
}

}  // namespace

int tag_of(Entry entry) { return exists(entry) ? dwarf_tag(&entry) : 0; }

std::vector<Entry> children_of(Entry entry) {
  std::vector<Entry> children;
  Entry child;
  for (int end = exists(entry) ? dwarf_child(&entry, &child) : 1; end == 0; end = dwarf_siblingof(&child, &child)) {
    children.push_back(child);
  }
  return children;
}

std::optional<Dwarf_Attribute> attribute_of(Entry entry, unsigned name) {
  Dwarf_Attribute attribute;
  if (!exists(entry) || dwarf_attr_integrate(&entry, name, &attribute) == nullptr) return std::nullopt;
  return attribute;
}

Entry linked(Entry entry, unsigned name) {
  auto attribute = attribute_of(entry, name);
  Entry target;
  return attribute && dwarf_formref_die(&*attribute, &target) != nullptr ? target : Entry();
}

std::optional<uint64_t> constant_of(Dwarf_Attribute attribute) {
  Dwarf_Sword with_sign = 0;
  Dwarf_Word plain = 0;
  if (attribute.form == DW_FORM_sdata || attribute.form == DW_FORM_implicit_const) {
    return dwarf_formsdata(&attribute, &with_sign) == 0 ? std::optional<uint64_t>(with_sign) : std::nullopt;
  }
  if (attribute.form == DW_FORM_sec_offset || attribute.form == DW_FORM_loclistx) return std::nullopt;
  return dwarf_formudata(&attribute, &plain) == 0 ? std::optional(plain) : std::nullopt;
}

std::optional<uint64_t> number_of(Entry entry, unsigned name) {
  const auto attribute = attribute_of(entry, name);
  return attribute ? constant_of(*attribute) : std::nullopt;
}

bool has_flag(Entry entry, unsigned name) {
  auto attribute = attribute_of(entry, name);
  bool is_set = false;
  return attribute && dwarf_formflag(&*attribute, &is_set) == 0 && is_set;
}

std::string_view name_of(Entry entry) {
  auto attribute = attribute_of(entry, DW_AT_name);
  const char* name = attribute ? dwarf_formstring(&*attribute) : nullptr;
  return name != nullptr ? name : "";
}

Entry origin_of(Entry entry) {
  for (int hops = 0; hops < longest_chain && exists(linked(entry, DW_AT_abstract_origin)); ++hops) {
    entry = linked(entry, DW_AT_abstract_origin);
  }
  return entry;
}

bool is_fortran(Entry entry) {
  constexpr int fortran_2018 = 0x2d;
  return is_in_language(entry, {DW_LANG_Fortran77, DW_LANG_Fortran90, DW_LANG_Fortran95, DW_LANG_Fortran03,
                                DW_LANG_Fortran08, fortran_2018});
}

bool is_cxx(Entry entry) {
  return is_in_language(entry,
                        {DW_LANG_C_plus_plus, DW_LANG_C_plus_plus_03, DW_LANG_C_plus_plus_11, DW_LANG_C_plus_plus_14});
}

Entry type_of(Entry entry) {
  Entry type = linked(entry, DW_AT_type);
  if (!exists(type) || dwarf_peel_type(&type, &type) != 0) return {};
  // With type units, this is only a stub.
  return exists(linked(type, DW_AT_signature)) ? linked(type, DW_AT_signature) : type;
}

std::optional<uint64_t> size_of(Entry type) {
  Dwarf_Word size = 0;
  return exists(type) && dwarf_aggregate_size(&type, &size) == 0 ? std::optional(size) : std::nullopt;
}

bool is_reference(Entry type) {
  return tag_of(type) == DW_TAG_reference_type || tag_of(type) == DW_TAG_rvalue_reference_type;
}

bool is_structure(Entry type) { return tag_of(type) == DW_TAG_structure_type || tag_of(type) == DW_TAG_class_type; }

std::optional<Member> member_at(Entry structure, uint64_t offset) { return find_member(structure, offset, 0); }

}  // namespace rankstack::values
