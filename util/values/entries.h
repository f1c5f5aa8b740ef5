// Reading DWARF's entries for variables and types. An entry whose `addr` is null stands for none, and all of these
// accept it.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rankstack::values {

using Entry = Dwarf_Die;

inline bool exists(const Entry& entry) { return entry.addr != nullptr; }
int tag_of(Entry entry);
std::vector<Entry> children_of(Entry entry);

// These look in the entry's origin and declaration too.
std::optional<Dwarf_Attribute> attribute_of(Entry entry, unsigned name);
Entry linked(Entry entry, unsigned name);
std::optional<uint64_t> number_of(Entry entry, unsigned name);
bool has_flag(Entry entry, unsigned name);
std::string_view name_of(Entry entry);

// Of a constant in any form; one that is signed comes with its sign extended.
std::optional<uint64_t> constant_of(Dwarf_Attribute attribute);

// The entry that all copies of an inlined function or variable go back to.
Entry origin_of(Entry entry);
bool is_fortran(Entry entry);
bool is_cxx(Entry entry);

// Without typedefs and qualifiers.
Entry type_of(Entry entry);
std::optional<uint64_t> size_of(Entry type);
bool is_reference(Entry type);
bool is_structure(Entry type);

struct Member {
  std::string path;  // such as "limits.ports"
  Entry owner;       // the class that declares the first name of the path
  Entry type;
  uint64_t offset;  // into the member
};

// The innermost member that holds the byte at `offset`, short of one in a union or an array.
std::optional<Member> member_at(Entry structure, uint64_t offset);

}  // namespace rankstack::values
