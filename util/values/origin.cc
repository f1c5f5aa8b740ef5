#include "util/values/origin.h"

#include <algorithm>

#include "util/values/definition.h"

namespace rankstack::values {
namespace {

using process::Instruction;
using process::MemoryOperand;
using process::no_register;
using Kind = Instruction::Kind;

constexpr int most_steps = 64;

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

bool is_smart_pointer(Entry type) {
  const std::string_view name = name_of(type);
  return name.starts_with("shared_ptr<") || (name.starts_with("unique_ptr<") && size_of(type) == sizeof(uint64_t));
}

const char* dot_of(Entry entry) { return is_fortran(entry) ? "%" : "."; }

Origin pointer_in(const std::string& whole, const std::string& lead, Entry type, uint64_t offset) {
  if (is_pointer(type) && offset == 0) return {whole, type};
  const auto member = member_at(type, offset);
  if (!member || member->offset != 0 || !is_pointer(member->type) || member->path.starts_with("_vptr")) return {};
  return {lead + member->path, member->type};
}

Origin pointer_behind(const Origin& place) {
  const std::string& name = place.name;
  const Entry pointee = pointee_of(place.type);
  if (is_reference(place.type) && !place.is_indexed) return pointer_in(name, name + '.', pointee, place.offset);
  if (is_pointer(pointee) && !is_reference(place.type)) {
    const uint64_t size = std::max<uint64_t>(size_of(pointee).value_or(0), 1);
    if (place.offset % size != 0) return {};
    return {name + '[' +
                (place.is_indexed ? "..."
                                  : std::to_string(static_cast<int64_t>(place.offset) / static_cast<int64_t>(size))) +
                ']',
            pointee};
  }
  return place.is_indexed ? Origin()
                          : pointer_in({}, name + (is_fortran(place.type) ? "%" : "->"), pointee, place.offset);
}

}  // namespace

bool is_pointer(Entry type) {
  return tag_of(type) == DW_TAG_pointer_type || is_reference(type) || is_smart_pointer(type) ||
         (tag_of(type) == DW_TAG_array_type && attribute_of(type, DW_AT_data_location));
}

Entry pointee_of(Entry pointer_type) {
  if (!is_smart_pointer(pointer_type))
    return tag_of(pointer_type) != DW_TAG_array_type ? definition_of(type_of(pointer_type)) : Entry();
  const std::vector<Entry> children = children_of(pointer_type);
  const auto parameter = std::ranges::find(children, DW_TAG_template_type_parameter, tag_of);
  return parameter != children.end() ? definition_of(type_of(*parameter)) : Entry();
}

Tracer::Tracer(const Frame& frame) : frame_(frame), run_(straight_run_of(frame)) {
  for (const Entry& call : frame.scopes().calls) {
    std::ranges::copy(frame.arguments_of(call), std::back_inserter(variables_));
    std::ranges::copy(frame.locals_of(call, 0), std::back_inserter(variables_));
  }
}

Origin Tracer::origin_of(int register_number) {
  steps_left_ = most_steps;
  return trace(register_number, run_.size() - 1);
}

Origin Tracer::origin_of_operand() {
  steps_left_ = most_steps;
  return trace_operand(run_.size() - 1);
}

bool Tracer::was_cleared(int register_number) const {
  const auto last = std::find_if(run_.rbegin() + 1, run_.rend(),
                                 [&](const Instruction& each) { return each.changed[register_number]; });
  return last != run_.rend() && last->kind == Kind::take_address && last->memory && last->memory->base == no_register &&
         last->memory->index == no_register && last->memory->displacement == 0;
}

std::optional<uint64_t> Tracer::value_if_unchanged(int number, size_t since) const {
  const auto changes = [&](const Instruction& each) { return each.changed[number]; };
  if (!frame_.state().known[number] ||
      std::ranges::any_of(std::span(run_).first(run_.size() - 1).subspan(since), changes)) {
    return std::nullopt;
  }
  return frame_.state().registers[number];
}

// What the register held when run_[index] began.
Origin Tracer::trace(int number, size_t index) {
  if (number == no_register || --steps_left_ < 0) return {};
  const std::optional<uint64_t> value = value_if_unchanged(number, index);
  // A variable's location names only one of the registers that hold it, so an earlier one may say more.
  for (;; --index) {
    for (const Entry& variable : variables_) {
      if (frame_.register_of(variable, run_[index].address) == number && is_pointer(type_of(variable))) {
        return {std::string(name_of(variable)), type_of(variable), value, 0, false, variable};
      }
    }
    if (index == 0 || run_[index - 1].changed[number]) break;
  }
  const Origin origin = index != 0 && run_[index - 1].destination == number ? trace_result(index - 1) : Origin();
  return origin.name.empty() && value ? Origin{.value = value} : origin;
}

Origin Tracer::trace_result(size_t index) {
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

Origin Tracer::trace_address(const MemoryOperand& memory, size_t index) {
  Origin origin = memory.base != no_register ? trace(memory.base, index) : Origin{.value = 0};
  origin.offset += memory.displacement;
  origin.is_indexed |= memory.index != no_register;
  return origin;
}

Origin Tracer::trace_operand(size_t index) {
  const Instruction& instruction = run_[index];
  if (!instruction.memory) return trace(instruction.source, index);
  const Origin place = trace_address(*instruction.memory, index);
  const auto address = place.value && !place.is_indexed ? std::optional(*place.value + place.offset) : std::nullopt;
  Origin loaded;
  if (!place.name.empty()) loaded = pointer_behind(place);
  if (loaded.name.empty() && address) loaded = pointer_at(*address);
  loaded.value = Object{address, {}}.read<uint64_t>(frame_.space());
  return loaded;
}

Origin Tracer::pointer_among(const std::vector<Entry>& entries, uint64_t address, int depth) const {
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
      found = pointer_in(name, name + dot_of(entry), type_of(entry), address - *object->address);
    }
    if (!found.name.empty()) return found;
  }
  return {};
}

// Among the frame's variables, and those of its unit.
Origin Tracer::pointer_at(uint64_t address) const {
  Origin local = pointer_among(variables_, address, 0);
  Entry function = frame_.scopes().calls.back();
  Entry unit;
  if (!local.name.empty() || dwarf_diecu(&function, &unit, nullptr, nullptr) == nullptr) return local;
  return pointer_among(children_of(unit), address, 0);
}

}  // namespace rankstack::values
