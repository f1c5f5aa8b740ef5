#include "util/values/culprit.h"

#include <algorithm>

#include "util/values/origin.h"

namespace rankstack::values {
namespace {

using process::no_register;

// No pointer but a null one leads there by way of an index.
constexpr uint64_t first_page_end = 4096;

// Such as "Cell::weight"; empty unless one starts there.
std::string name_member(Entry structure, uint64_t offset) {
  auto member = member_at(structure, offset);
  if (!member || member->path.starts_with("_vptr")) return {};
  const bool is_list =
      tag_of(member->type) == DW_TAG_array_type && children_of(member->type).size() == 1 && !is_fortran(member->type);
  const uint64_t step = is_list ? size_of(type_of(member->type)).value_or(0) : 0;
  if (step != 0) member->path += '[' + std::to_string(member->offset / step) + ']';
  if ((step != 0 ? member->offset % step : member->offset) != 0) return {};
  const std::string_view owner = name_of(member->owner);
  return owner.empty() ? member->path : std::string(owner) + (is_fortran(structure) ? "%" : "::") + member->path;
}

std::optional<uint64_t> value_now(const Frame& frame, const Origin& origin) {
  const auto place = exists(origin.variable) ? frame.locate(origin.variable) : std::nullopt;
  return place ? place->read<uint64_t>(frame.space()) : origin.value;
}

Culprit blame(const Frame& frame, const Origin& origin, std::optional<uint64_t> offset) {
  // As after *p++.
  const char* state = value_now(frame, origin).value_or(0) != 0 ? "was 0x0" : "is 0x0";
  if (tag_of(origin.type) == DW_TAG_array_type)
    state = attribute_of(origin.type, DW_AT_allocated) ? "is not allocated" : "has no data";
  return {true, origin.name, state, offset ? name_member(pointee_of(origin.type), *offset) : "", offset.value_or(0)};
}

// For an address that the compiler knew. Just one pointer of the innermost function must be able to lead there.
Culprit blame_constant(const Frame& frame, uint64_t address) {
  const Entry call = frame.scopes().calls.front();
  std::vector<Entry> candidates = frame.arguments_of(call);
  std::ranges::copy(frame.locals_of(call, 0), std::back_inserter(candidates));
  std::erase_if(candidates, [&](Entry variable) {
    if (!is_pointer(type_of(variable))) return true;
    const auto object = frame.locate(variable);
    return (object && object->read<uint64_t>(frame.space()).value_or(0) != 0) ||
           (address != 0 && !member_at(pointee_of(type_of(variable)), address));
  });
  const auto object = candidates.size() == 1 ? frame.locate(candidates[0]) : std::nullopt;
  if (!object || object->read<uint64_t>(frame.space()) != 0) return {};
  return blame(frame, {std::string(name_of(candidates[0])), type_of(candidates[0])}, address);
}

// Fortran passes by reference, and 0 for an array that is not allocated or an argument that is left out. Just one
// argument must be that.
Culprit blame_absent_argument(const Frame& frame) {
  std::vector<Entry> absent = frame.arguments_of(frame.scopes().calls.front());
  std::erase_if(absent, [&](Entry argument) {
    const auto object = frame.locate(argument);
    return !is_fortran(argument) || !object || object->address != 0;
  });
  return absent.size() == 1 ? Culprit{true, std::string(name_of(absent[0])), "is not present or not allocated", {}}
                            : Culprit();
}

}  // namespace

Culprit find_null_pointer(const Frame& frame, uint64_t address) {
  Tracer tracer(frame);
  const auto memory = tracer.instruction() != nullptr ? tracer.instruction()->memory : std::nullopt;
  if (!memory) return {};
  if (memory->base == no_register && memory->index == no_register) return blame_constant(frame, address);
  bool is_indexed = memory->index != no_register;
  for (const int number : {memory->base, memory->scale == 1 ? memory->index : no_register}) {
    const Origin origin = tracer.origin_of(number);
    is_indexed |= origin.is_indexed;
    if (origin.name.empty()) continue;
    const bool is_null = origin.is_indexed ? origin.value.value_or(address < first_page_end ? 0 : 1) == 0
                                           : frame.state().registers[number] == origin.offset;
    return is_null ? blame(frame, origin, is_indexed ? std::nullopt : std::optional(address)) : Culprit();
  }
  if (!is_indexed && tracer.was_cleared(memory->base)) return blame_constant(frame, address);
  const bool is_from_null = memory->base != no_register && memory->scale != 1 &&
                            memory->displacement < first_page_end && frame.state().registers[memory->base] == 0;
  if (!is_from_null && address >= first_page_end) return {};
  const Culprit absent = blame_absent_argument(frame);
  return absent.is_found ? absent : Culprit{.is_found = is_indexed};
}

Culprit find_passed_null_pointer(const Frame& frame, uint64_t address, bool has_called_libc) {
  Tracer tracer(frame);
  if (tracer.instruction() == nullptr) return {};
  std::vector<Culprit> suspects;
  for (const int number : safe::cpu::first_arguments) {
    const Origin origin = tracer.origin_of(number);
    if (origin.name.empty() || origin.is_indexed || value_now(frame, origin) != 0) {
      // That may be the null one, and the next one of those that libc allows to be.
      has_called_libc &= value_now(frame, origin).value_or(0) != 0;
      continue;
    }
    const auto member = member_at(pointee_of(origin.type), origin.offset);
    const bool is_in_member =
        origin.offset != 0 && member && address - origin.offset < size_of(member->type).value_or(0);
    if (is_in_member || (has_called_libc && origin.offset == 0 && address < first_page_end)) {
      suspects.push_back(blame(frame, origin, is_in_member ? std::optional(origin.offset) : std::nullopt));
    }
  }
  return suspects.size() == 1 ? suspects[0] : Culprit();
}

Culprit find_called_pointer(const Frame& frame) {
  Tracer tracer(frame);
  if (tracer.instruction() == nullptr || tracer.instruction()->kind != process::Instruction::Kind::call) return {};
  const Origin origin = tracer.origin_of_operand();
  return !origin.name.empty() && origin.offset == 0 && !origin.is_indexed ? Culprit{true, origin.name, {}, {}}
                                                                          : Culprit();
}

}  // namespace rankstack::values
