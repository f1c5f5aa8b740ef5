#include "util/values/describe.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "util/dwarf/names.h"
#include "util/values/scalar_text.h"

namespace rankstack::values {
namespace {

constexpr const char* unreadable = "<unreadable>";
constexpr const char* corrupt = "<corrupt>";
constexpr const char* not_shown = "{...}";

// A value in both its forms.
struct Text {
  Text(std::string both) : open(both), whole(std::move(both)) {}  // NOLINT(google-explicit-constructor)
  Text(const char* both) : Text(std::string(both)) {}             // NOLINT(google-explicit-constructor)
  Text(std::string without_strings, std::string with_strings)
      : open(std::move(without_strings)), whole(std::move(with_strings)) {}

  Text operator+(const Text& more) const { return {open + more.open, whole + more.whole}; }

  std::string open;
  std::string whole;
};

bool is_character(Entry type) { return tag_of(type) == DW_TAG_base_type && name_of(type) == "char"; }

// Of a std::vector; 0 if it is not known.
uint64_t element_size_of(Entry vector) {
  for (const Entry& child : children_of(vector)) {
    if (tag_of(child) == DW_TAG_template_type_parameter) return size_of(type_of(child)).value_or(0);
  }
  // Clang only names a class in a unit that has none of its constructors.
  constexpr std::array<std::pair<std::string_view, uint64_t>, 9> built_in{{{"char", 1},
                                                                           {"unsigned char", 1},
                                                                           {"int", 4},
                                                                           {"unsigned int", 4},
                                                                           {"float", 4},
                                                                           {"long", 8},
                                                                           {"unsigned long", 8},
                                                                           {"long long", 8},
                                                                           {"double", 8}}};
  const std::string_view arguments = name_of(vector).substr(sizeof "vector");
  const std::string_view element = arguments.substr(0, arguments.find(", std::allocator<"));
  if (element.ends_with('*')) return sizeof(uint64_t);
  for (const auto& [name, size] : built_in) {
    if (name == element) return size;
  }
  Entry unit;
  for (const Entry& child : children_of(dwarf_diecu(&vector, &unit, nullptr, nullptr) != nullptr ? unit : Entry())) {
    if (is_structure(child) && name_of(child) == element) return size_of(child).value_or(0);
  }
  return 0;
}

class Describer {
 public:
  Describer(const Frame& frame, const safe::Mapping& environment)
      : frame_(frame), space_(frame.space()), environment_(environment) {}

  Text describe(const Object& object, Entry type, int depth) const {
    constexpr int deepest = 4;
    if (depth > deepest) return not_shown;
    switch (tag_of(type)) {
      case DW_TAG_base_type:
      case DW_TAG_enumeration_type: return scalar(object, type);
      case DW_TAG_pointer_type: return pointer(object, type);
      case DW_TAG_reference_type:
      case DW_TAG_rvalue_reference_type: return reference(object, type, depth);
      case DW_TAG_structure_type:
      case DW_TAG_class_type: return structure(object, type, depth);
      case DW_TAG_array_type: return array(object, type);
      case DW_TAG_string_type: return fortran_string(object, type);
      default: return not_shown;
    }
  }

 private:
  static const char* why_missing(const Object& object) { return object.address ? unreadable : optimized_out; }

  Text scalar(const Object& object, Entry type) const {
    const auto bytes = object.read<ScalarBytes>(space_, used_size_of(type));
    return bytes ? scalar_text(*bytes, type).value_or(not_shown) : why_missing(object);
  }

  // Up to `size` bytes, in quotes; nothing if they cannot or may not be read.
  std::optional<std::string> quote(const Object& object, uint64_t size, bool ends_at_nul) const {
    std::string contents;
    for (uint64_t place = 0; place < size && place <= longest_string; ++place) {
      const auto letter = object.part(place).read<char>(space_);
      if (!letter || (object.address && environment_.contains(*object.address + place))) return std::nullopt;
      if (ends_at_nul && *letter == '\0') break;
      contents += *letter;
    }
    return quoted(contents, longest_string);
  }

  Text pointer(const Object& object, Entry type) const {
    const auto address = object.read<uint64_t>(space_);
    if (!address) return why_missing(object);
    const std::string number = fmt::format("{:#x}", *address);
    const auto contents = is_character(type_of(type)) ? quote({address, {}}, UINT64_MAX, true) : std::nullopt;
    return {number, contents ? number + ' ' + *contents : number};
  }

  Text reference(const Object& object, Entry type, int depth) const {
    const auto address = object.read<uint64_t>(space_);
    if (!address) return why_missing(object);
    const Text place(fmt::format("@{:#x}", *address));
    const Text referent = describe({address, {}}, type_of(type), depth + 1);
    return referent.open == not_shown ? place : place + ": " + referent;
  }

  Text counted_string(const char* kind, uint64_t start, uint64_t size) const {
    char last = 0;
    if (size != 0 && (start + size < start || !space_.read(start + size - 1, last) || !space_.read(start, last)))
      return corrupt;
    const std::string open = fmt::format("{} of size {}", kind, size);
    return {open, quote({start, {}}, size, false).value_or(open)};
  }

  // That of libstdc++: a pointer, the size, and the capacity or the letters themselves.
  Text standard_string(const Object& object) const {
    const auto words = object.read<std::array<uint64_t, 3>>(space_);
    if (!words) return why_missing(object);
    const auto [start, size, capacity] = *words;
    constexpr uint64_t inner_capacity = 15;
    const bool is_inside = object.address && start == *object.address + 2 * sizeof(uint64_t);
    char end = 0;
    if (size > (is_inside ? inner_capacity : capacity) || !space_.read(start + size, end) || end != '\0')
      return corrupt;
    return counted_string("std::string", start, size);
  }

  Text standard_vector(const Object& object, Entry type) const {
    const uint64_t element_size = element_size_of(type);
    if (element_size == 0 || size_of(type).value_or(3 * sizeof(uint64_t)) != 3 * sizeof(uint64_t)) return not_shown;
    const auto ends = object.read<std::array<uint64_t, 2>>(space_);
    if (!ends) return why_missing(object);
    const auto [start, end] = *ends;
    const uint64_t room_end = object.part(sizeof *ends).read<uint64_t>(space_).value_or(end);
    const bool is_mapped = start == end || (space_.region_at(start) != nullptr && space_.region_at(end - 1) != nullptr);
    if (end < start || room_end < end || (end - start) % element_size != 0 || !is_mapped) return corrupt;
    return fmt::format("std::vector of size {}", (end - start) / element_size);
  }

  std::optional<Text> standard_class(const Object& object, Entry type) const {
    const std::string_view name = name_of(type);
    const auto is = [&](std::string_view start, std::string_view scopes) {
      return name.starts_with(start) && frame_.scopes().names->enclosing_scopes(type) == scopes;
    };
    if (is("basic_string<char, std::char_traits<char>, std::allocator<char>", "std::__cxx11::"))
      return standard_string(object);
    if (is("vector<", "std::") && !name.starts_with("vector<bool,")) return standard_vector(object, type);
    if (!is("basic_string_view<char,", "std::")) return std::nullopt;
    const auto words = object.read<std::array<uint64_t, 2>>(space_);
    return words ? counted_string("std::string_view", (*words)[1], (*words)[0]) : why_missing(object);
  }

  // Only a small and plain one is spelled out.
  Text structure(const Object& object, Entry type, int depth) const {
    if (auto text = standard_class(object, type)) return *text;
    constexpr size_t most_members = 4;
    std::vector<std::pair<Entry, uint64_t>> members;
    for (const Entry& child : children_of(type)) {
      const auto offset = number_of(child, DW_AT_data_member_location);
      if (tag_of(child) == DW_TAG_inheritance) return not_shown;
      if (tag_of(child) != DW_TAG_member || has_flag(child, DW_AT_declaration)) continue;
      const int tag = tag_of(type_of(child));
      const bool is_scalar = tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type || tag == DW_TAG_pointer_type;
      if (!offset || !is_scalar || attribute_of(child, DW_AT_bit_size) || name_of(child).starts_with('_') ||
          members.size() == most_members) {
        return not_shown;
      }
      members.emplace_back(child, *offset);
    }
    Text text("");
    for (const auto& [member, offset] : members) {
      text = text + fmt::format("{}{}=", text.open.empty() ? "{" : ", ", name_of(member)) +
             describe(object.part(offset), type_of(member), depth + 1);
    }
    return members.empty() ? Text(not_shown) : text + "}";
  }

  // Empty if a Fortran object has its data.
  std::string why_no_data(const Object& object, Entry type) const {
    for (const auto& [attribute, absence] :
         {std::pair(DW_AT_allocated, "<not allocated>"), std::pair(DW_AT_associated, "<not associated>")}) {
      if (!attribute_of(type, attribute)) continue;
      const auto has_data = frame_.compute(type, attribute, object);
      if (has_data.value_or(0) == 0) return has_data ? absence : why_missing(object);
    }
    return {};
  }

  std::string fortran_bounds(const Object& object, Entry dimension) const {
    const auto bound = [&](unsigned attribute, const char* implied) -> std::string {
      if (!attribute_of(dimension, attribute)) return implied;
      const auto value = frame_.compute(dimension, attribute, object);
      return value ? std::to_string(*value) : "?";
    };
    const std::string lower = bound(DW_AT_lower_bound, "1");
    const auto count = frame_.compute(dimension, DW_AT_count, object);
    if (count && lower != "?") return fmt::format("{}:{}", lower, std::stoll(lower) + *count - 1);
    return lower + ':' + bound(DW_AT_upper_bound, "*");
  }

  Text array(const Object& object, Entry type) const {
    if (const std::string absence = why_no_data(object, type); !absence.empty()) return absence;
    std::vector<std::string> bounds;
    std::optional<int64_t> count;
    for (const Entry& dimension : children_of(type)) {
      if (tag_of(dimension) != DW_TAG_subrange_type) return not_shown;
      const auto last = frame_.compute(dimension, DW_AT_upper_bound, object);
      count = last ? static_cast<int64_t>(*last + uint64_t{1}) : frame_.compute(dimension, DW_AT_count, object);
      bounds.push_back(is_fortran(type) ? fortran_bounds(object, dimension) : count ? std::to_string(*count) : "");
    }
    if (is_fortran(type)) return fmt::format("array({})", fmt::join(bounds, ","));
    const std::string open = fmt::format("array[{}]", fmt::join(bounds, "]["));
    const bool is_string = bounds.size() == 1 && is_character(type_of(type));
    return {open, (is_string && count ? quote(object, *count, true) : std::nullopt).value_or(open)};
  }

  // Negative if it is not known.
  int64_t length_of_string(const Object& object, Entry type) const {
    const auto length = attribute_of(type, DW_AT_string_length);
    if (!length) return static_cast<int64_t>(number_of(type, DW_AT_byte_size).value_or(-1));
    // It is a variable, or else says where the length is.
    if (exists(linked(type, DW_AT_string_length)))
      return frame_.compute(type, DW_AT_string_length, object).value_or(-1);
    const auto place = frame_.locate(*length, &object);
    const size_t width = number_of(type, DW_AT_string_length_byte_size)
                             .value_or(number_of(type, DW_AT_byte_size).value_or(sizeof(int64_t)));
    return place ? place->read<int64_t>(space_, width).value_or(-1) : -1;
  }

  Text fortran_string(const Object& object, Entry type) const {
    const int64_t size = length_of_string(object, type);
    if (size < 0 || attribute_of(type, DW_AT_data_location)) return optimized_out;
    const std::string open = fmt::format("character({})", size);
    // The blanks that pad it say nothing.
    constexpr int64_t most_searched = 1 << 12;
    uint64_t used = size;
    while (used != 0 && size <= most_searched && object.part(used - 1).read<char>(space_) == ' ') --used;
    return {open, quote(object, used, false).value_or(open)};
  }

  const Frame& frame_;
  const process::AddressSpace& space_;
  const safe::Mapping& environment_;
};

}  // namespace

Variable describe(const Frame& frame, Entry variable, const safe::Mapping& environment) {
  const std::optional<Object> object = frame.locate(variable);
  if (object && object->address == 0 && is_fortran(variable))
    return {std::string(name_of(variable)), "<not present>", {}};
  const Text text = object ? Describer(frame, environment).describe(*object, type_of(variable), 0) : optimized_out;
  return {std::string(name_of(variable)), text.open, text.whole != text.open ? text.whole : ""};
}

}  // namespace rankstack::values
