#include "util/values/culprit.h"

#include <algorithm>

#include "util/dwarf/names.h"
#include "util/process/instruction.h"

namespace rankstack::values {
namespace {

using process::Instruction;
using process::MemoryOperand;
using process::no_register;
using Kind = Instruction::Kind;

// The instructions that have certainly run before the frame's own, which comes last.
std::vector<Instruction> straight_run_of(const Frame& frame) {
  constexpr uint64_t longest_function = 1 << 20;
  const uint64_t place = frame.state().lookup_address();
  std::vector<Instruction> run;
  uint64_t run_start = 0;
  Entry function = frame.scopes().calls.back();
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(&function, next, &base, &start, &end)) > 0;) {
    if (end - start > longest_function) return {};
    const uint64_t first = start + frame.bias();
    const bool holds_place = place >= first && place < end + frame.bias();
    for (uint64_t address = first; address < end + frame.bias();) {
      const auto instruction = process::decode_instruction(frame.space(), address);
      if (!instruction) return {};
      address = instruction->end();
      if (instruction->kind != Kind::call && instruction->target <= place)
        run_start = std::max(run_start, instruction->target.value_or(0));
      if (!holds_place || instruction->address > place) continue;
      if (!run.empty() && (run.back().kind == Kind::jump || run.back().kind == Kind::function_return)) run.clear();
      run.push_back(*instruction);
    }
  }
  // If that is no boundary, the code has not been understood.
  if (run.empty() || frame.state().pc() != (frame.state().is_exact ? run.back().address : run.back().end())) return {};
  std::erase_if(run, [&](const Instruction& each) { return each.address < run_start; });
  return run;
}

bool is_pointer(Entry type) {
  // Fortran's allocatable array starts with the pointer to its data.
  return tag_of(type) == DW_TAG_pointer_type || is_reference(type) ||
         (tag_of(type) == DW_TAG_array_type && attribute_of(type, DW_AT_data_location));
}

// What a register holds: a pointer, plus an offset, plus perhaps an index.
struct Origin {
  std::string name;  // empty if only its value is known
  Entry type{};
  std::optional<uint64_t> value;
  uint64_t offset = 0;
  bool is_indexed = false;
};

class Tracer {
 public:
  explicit Tracer(const Frame& frame) : frame_(frame), run_(straight_run_of(frame)) {
    for (const Entry& call : frame.scopes().calls) {
      std::ranges::copy(frame.arguments_of(call), std::back_inserter(variables_));
      std::ranges::copy(frame.locals_of(call, 0), std::back_inserter(variables_));
    }
  }

  Culprit find_null(uint64_t address) {
    const std::optional<MemoryOperand> operand = run_.empty() ? std::nullopt : run_.back().memory;
    if (!operand) return {};
    const MemoryOperand& memory = *operand;
    // Where the compiler knew it to be null, no register holds it.
    if (memory.base == no_register && memory.index == no_register) return blame_known_null(address);
    for (const int number : {memory.base, memory.scale == 1 ? memory.index : no_register}) {
      const Origin origin = trace(number, run_.size() - 1);
      if (origin.name.empty()) continue;
      const bool is_null = origin.is_indexed ? origin.value == 0 : frame_.state().registers[number] == origin.offset;
      if (is_null) return blame(origin, origin.is_indexed || memory.index != no_register ? UINT64_MAX : address);
    }
    return {};
  }

  Culprit find_called() {
    if (run_.empty() || run_.back().kind != Kind::call) return {};
    const Origin origin = trace_operand(run_.size() - 1);
    return {origin.offset == 0 && !origin.is_indexed ? origin.name : "", {}};
  }

 private:
  Culprit blame(const Origin& origin, uint64_t offset) const {
    auto member = member_at(type_of(origin.type), offset);
    if (!member || member->path.starts_with("_vptr")) return {origin.name, {}};
    const bool is_list =
        tag_of(member->type) == DW_TAG_array_type && children_of(member->type).size() == 1 && !is_fortran(member->type);
    const uint64_t step = is_list ? size_of(type_of(member->type)).value_or(0) : 0;
    if (step != 0) member->path += '[' + std::to_string(member->offset / step) + ']';
    if ((step != 0 ? member->offset % step : member->offset) != 0) return {origin.name, {}};
    const std::string_view owner = name_of(member->owner);
    return {origin.name, owner.empty() ? member->path : std::string(owner) + "::" + member->path};
  }

  // Only if just one pointer of the innermost function could be meant.
  Culprit blame_known_null(uint64_t address) const {
    const Entry call = frame_.scopes().calls.front();
    std::vector<Entry> candidates = frame_.arguments_of(call);
    std::ranges::copy(frame_.locals_of(call, 0), std::back_inserter(candidates));
    std::erase_if(candidates, [&](Entry variable) {
      if (!is_pointer(type_of(variable))) return true;
      const auto object = frame_.locate(variable);
      const auto member = member_at(type_of(type_of(variable)), address);
      return (object && object->read<uint64_t>(frame_.space()).value_or(0) != 0) || (address != 0 && !member);
    });
    const auto object = candidates.size() == 1 ? frame_.locate(candidates[0]) : std::nullopt;
    if (!object || object->read<uint64_t>(frame_.space()) != 0) return {};
    return blame({std::string(name_of(candidates[0])), type_of(candidates[0])}, address);
  }

  std::optional<uint64_t> value_if_unchanged(int number, size_t since) const {
    const auto changes = [&](const Instruction& each) { return each.changed[number]; };
    if (!frame_.state().known[number] ||
        std::ranges::any_of(std::span(run_).first(run_.size() - 1).subspan(since), changes)) {
      return std::nullopt;
    }
    return frame_.state().registers[number];
  }

  // What the register held when run_[index] began.
  Origin trace(int number, size_t index) {
    if (number == no_register || ++steps_ > most_steps) return {};
    const std::optional<uint64_t> value = value_if_unchanged(number, index);
    for (const Entry& variable : variables_) {
      if (is_pointer(type_of(variable)) && frame_.register_of(variable, run_[index].address) == number) {
        return {std::string(name_of(variable)), type_of(variable), value};
      }
    }
    while (index != 0 && !run_[index - 1].changed[number]) --index;
    const Origin origin = index != 0 && run_[index - 1].destination == number ? trace_result(index - 1) : Origin();
    return origin.name.empty() && value ? Origin{.value = value} : origin;
  }

  Origin trace_result(size_t index) {
    const Instruction& instruction = run_[index];
    if (instruction.kind == Kind::move) return trace_operand(index);
    if (instruction.kind == Kind::take_address && instruction.memory) return trace_address(*instruction.memory, index);
    if (instruction.kind != Kind::add) return {};
    Origin origin = trace(instruction.destination, index);
    if (instruction.source == no_register && !instruction.memory) {
      origin.offset += instruction.constant;
      return origin;
    }
    if (origin.name.empty()) origin = trace_operand(index);
    origin.is_indexed = true;
    return origin;
  }

  Origin trace_address(const MemoryOperand& memory, size_t index) {
    Origin origin = memory.base != no_register ? trace(memory.base, index) : Origin{.value = 0};
    origin.offset += memory.displacement;
    origin.is_indexed |= memory.index != no_register;
    return origin;
  }

  Origin trace_operand(size_t index) {
    const Instruction& instruction = run_[index];
    if (!instruction.memory) return trace(instruction.source, index);
    const Origin place = trace_address(*instruction.memory, index);
    if (place.is_indexed) return {};
    const std::optional<uint64_t> address = place.value ? std::optional(*place.value + place.offset) : std::nullopt;
    Origin loaded;
    if (!place.name.empty()) loaded = pointer_behind(place);
    if (loaded.name.empty() && address) loaded = pointer_at(*address);
    loaded.value = Object{address, {}}.read<uint64_t>(frame_.space());
    return loaded;
  }

  static Origin pointer_in(const std::string& whole, const std::string& lead, Entry type, uint64_t offset) {
    if (is_pointer(type) && offset == 0) return {whole, type};
    const auto member = member_at(type, offset);
    if (!member || member->offset != 0 || !is_pointer(member->type) || member->path.starts_with("_vptr")) return {};
    return {lead + member->path, member->type};
  }

  static Origin pointer_behind(const Origin& place) {
    if (tag_of(place.type) == DW_TAG_array_type) return {};
    const std::string& name = place.name;
    if (is_reference(place.type)) return pointer_in(name, name + '.', type_of(place.type), place.offset);
    return pointer_in("(*" + name + ')', name + "->", type_of(place.type), place.offset);
  }

  Origin pointer_among(const std::vector<Entry>& entries, uint64_t address, int depth) const {
    constexpr int deepest_namespace = 16;
    for (const Entry& entry : entries) {
      const int tag = tag_of(entry);
      Origin found;
      if ((tag == DW_TAG_namespace || tag == DW_TAG_module) && depth < deepest_namespace) {
        found = pointer_among(children_of(entry), address, depth + 1);
      } else if (const auto object =
                     tag == DW_TAG_variable || tag == DW_TAG_formal_parameter ? frame_.locate(entry) : std::nullopt;
                 object && object->address) {
        const std::string name(name_of(entry));
        found = pointer_in(name, name + '.', type_of(entry), address - *object->address);
      }
      if (!found.name.empty()) return found;
    }
    return {};
  }

  // Among the frame's variables, and those of its unit.
  Origin pointer_at(uint64_t address) const {
    Origin local = pointer_among(variables_, address, 0);
    Entry function = frame_.scopes().calls.back();
    Entry unit;
    if (!local.name.empty() || dwarf_diecu(&function, &unit, nullptr, nullptr) == nullptr) return local;
    return pointer_among(children_of(unit), address, 0);
  }

  static constexpr int most_steps = 64;

  const Frame& frame_;
  std::vector<Instruction> run_;
  std::vector<Entry> variables_;  // innermost first
  int steps_ = 0;
};

}  // namespace

Culprit find_null_pointer(const Frame& frame, uint64_t address) { return Tracer(frame).find_null(address); }

Culprit find_called_pointer(const Frame& frame) { return Tracer(frame).find_called(); }

}  // namespace rankstack::values
