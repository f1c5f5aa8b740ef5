#include "util/values/frame.h"

#include <algorithm>

#include "util/dwarf/frame.h"
#include "util/process/instruction.h"
#include "util/values/call_sites.h"

namespace rankstack::values {
namespace {

namespace cpu = safe::cpu;
using dwarf::extend_sign;
using dwarf::Operand;

bool is_expression(const Dwarf_Attribute& attribute) {
  return attribute.form == DW_FORM_exprloc || attribute.form == DW_FORM_block || attribute.form == DW_FORM_block1 ||
         attribute.form == DW_FORM_block2 || attribute.form == DW_FORM_block4;
}

std::vector<Entry> parameters_in(Entry function) {
  std::vector<Entry> parameters;
  for (const Entry& child : children_of(function)) {
    if (tag_of(child) == DW_TAG_formal_parameter) parameters.push_back(child);
    if (tag_of(child) == DW_TAG_GNU_formal_parameter_pack)
      std::ranges::copy(children_of(child), std::back_inserter(parameters));
  }
  return parameters;
}

std::optional<Object> constant_object(Dwarf_Attribute value) {
  Dwarf_Block block{};
  if (const auto number = constant_of(value)) return Object::of(&*number, sizeof *number);
  if (dwarf_formblock(&value, &block) == 0) return Object::of(block.data, block.length);
  return std::nullopt;
}

}  // namespace

// Of one attribute's expression.
class Frame::Evaluation final : public dwarf::Surroundings {
 public:
  Evaluation(const Frame& frame, Dwarf_Attribute attribute, const Object* object)
      : frame_(frame), attribute_(attribute), object_(object) {
    constexpr int most_at_once = 8;
    if (++frame_.evaluations_ <= most_at_once)
      operations_ = frame.expression_at(attribute_, frame.state_.lookup_address());
  }
  Evaluation(const Evaluation&) = delete;
  Evaluation& operator=(const Evaluation&) = delete;
  ~Evaluation() { --frame_.evaluations_; }

  std::optional<Operand> value() { return value_of(operations_); }

  std::optional<Object> object() {
    const auto is_piece = [](const Dwarf_Op& operation) { return operation.atom == DW_OP_piece; };
    if (std::ranges::none_of(operations_, is_piece)) return simple_object(operations_);
    constexpr size_t largest = 4096;
    Object whole;
    auto start = operations_.begin();
    for (auto end = start; (end = std::find_if(start, operations_.end(), is_piece)) != operations_.end();
         start = end + 1) {
      const std::optional<Object> piece = simple_object({start, end});
      for (uint64_t offset = 0; offset < end->number && whole.bytes.size() < largest; ++offset) {
        whole.bytes.push_back(piece ? piece->part(offset).read<std::byte>(frame_.space_) : std::nullopt);
      }
    }
    return whole;
  }

  std::optional<Operand> supply(const Dwarf_Op& operation) override {
    Dwarf_Attribute operand;
    Dwarf_Addr address = 0;
    Entry entry{};
    switch (operation.atom) {
      case DW_OP_addr: return linked_address(operation.number);
      case DW_OP_addrx:
      case DW_OP_GNU_addr_index:
        if (dwarf_getlocation_attr(&attribute_, &operation, &operand) != 0) return std::nullopt;
        return dwarf_formaddr(&operand, &address) == 0 ? linked_address(address) : std::nullopt;
      case DW_OP_fbreg: return frame_.place_in_frame(static_cast<int64_t>(operation.number));
      case DW_OP_push_object_address:
        return object_ != nullptr && object_->address ? std::optional(Operand{*object_->address}) : std::nullopt;
      case DW_OP_entry_value:
      case DW_OP_GNU_entry_value: return entry_value(operation);
      case DW_OP_GNU_parameter_ref:
        if (dwarf_getlocation_die(&attribute_, &operation, &entry) != 0) return std::nullopt;
        return from_caller(value_passed_for(frame_.call_site(), entry), {});
      case DW_OP_const_type:
      case DW_OP_GNU_const_type:
        if (dwarf_getlocation_attr(&attribute_, &operation, &operand) != 0) return std::nullopt;
        return typed(operation, constant_object(operand));
      case DW_OP_regval_type:
      case DW_OP_GNU_regval_type: return typed(operation, in_register(operation.number));
      default: return std::nullopt;
    }
  }

  std::optional<Operand::Type> type_named_by(const Dwarf_Op& operation) override {
    Entry type;
    if (dwarf_getlocation_die(&attribute_, &operation, &type) != 0) return std::nullopt;
    return Operand::Type::of(number_of(type, DW_AT_encoding).value_or(0), size_of(type).value_or(0));
  }

 private:
  // The linker gives 0 to what it has discarded.
  std::optional<Operand> linked_address(uint64_t address) const {
    return address != 0 ? std::optional(Operand{address + frame_.bias_}) : std::nullopt;
  }

  std::optional<Operand> typed(const Dwarf_Op& operation, const std::optional<Object>& bytes) {
    const auto type = type_named_by(operation);
    const auto bits = type && bytes ? bytes->read<uint64_t>(frame_.space_, type->size) : std::nullopt;
    return bits && type ? std::optional(Operand::of(*bits, *type)) : std::nullopt;
  }

  std::optional<Operand> from_caller(std::optional<Dwarf_Attribute> value, Operand::Type type) const {
    const auto passed = value ? frame_.caller_.frame()->evaluate(value, nullptr) : std::nullopt;
    return passed ? std::optional(Operand::of(passed->bits, type)) : std::nullopt;
  }

  std::optional<Operand> entry_value(const Dwarf_Op& operation) {
    Dwarf_Attribute inner;
    if (dwarf_getlocation_attr(&attribute_, &operation, &inner) != 0) return std::nullopt;
    const std::span<const Dwarf_Op> place = frame_.expression_at(inner, 0);
    if (const auto number = sole_register(place)) {
      const auto passed = frame_.caller_.passed.find(*number);
      if (passed != frame_.caller_.passed.end()) return Operand{passed->second};
      return from_caller(value_passed_in(frame_.call_site(), *number), {});
    }
    if (place.size() != 1 || (place[0].atom != DW_OP_regval_type && place[0].atom != DW_OP_GNU_regval_type))
      return std::nullopt;
    const auto type = type_named_by(place[0]);
    return type ? from_caller(value_passed_in(frame_.call_site(), place[0].number), *type) : std::nullopt;
  }

  std::optional<Object> in_register(uint64_t number) const {
    const FrameState& state = frame_.state_;
    if (number < state.registers.size() && state.known[number])
      return Object::of(&state.registers[number], sizeof(uint64_t));
    const uint64_t vector = number - cpu::first_vector_register;
    if (state.vectors && vector < state.vectors->size())
      return Object::of((*state.vectors)[vector].data(), (*state.vectors)[vector].size());
    for (auto kept = state.kept_vectors.begin(); const uint64_t its_number : cpu::vectors_kept_by_callee) {
      if (const auto& word = *kept++; word && its_number == number) return Object::of(&*word, sizeof *word);
    }
    return std::nullopt;
  }

  std::optional<Operand> value_of(std::span<const Dwarf_Op> operations) {
    const auto read = [&](uint64_t address, void* into, size_t size) {
      return frame_.space_.read(address, into, size);
    };
    const FrameState& state = frame_.state_;
    if (const auto number = sole_register(operations)) {
      const auto held = in_register(*number);
      const auto bits = held ? held->read<uint64_t>(frame_.space_) : std::nullopt;
      return bits ? std::optional(Operand{*bits}) : std::nullopt;
    }
    return dwarf::evaluate_typed(operations, {state.registers, read, state.frame_address, state.known, this});
  }

  std::optional<Object> simple_object(std::span<const Dwarf_Op> location) {
    if (location.empty()) return std::nullopt;
    if (const auto number = sole_register(location)) return in_register(*number);
    if (Dwarf_Block block; location[0].atom == DW_OP_implicit_value) {
      if (dwarf_getlocation_implicit_value(&attribute_, location.data(), &block) != 0) return std::nullopt;
      return Object::of(block.data, block.length);
    }
    const auto value = value_of(location);
    if (!value) return std::nullopt;
    return location.back().atom == DW_OP_stack_value ? Object::of(&value->bits, value->type.size)
                                                     : Object{value->bits, {}};
  }

  const Frame& frame_;
  Dwarf_Attribute attribute_;
  const Object* object_;
  std::span<const Dwarf_Op> operations_;
};

Frame::Frame(const process::AddressSpace& space, uint64_t bias, const FrameState& state, dwarf::Scopes scopes,
             Caller caller)
    : space_(space), bias_(bias), state_(state), scopes_(std::move(scopes)), caller_(std::move(caller)) {}

std::span<const Dwarf_Op> Frame::expression_at(Dwarf_Attribute& attribute, uint64_t pc) const {
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (dwarf_getlocation_addr(&attribute, pc - bias_, &operations, &count, 1) != 1) return {};
  return {operations, count};
}

std::optional<Operand> Frame::evaluate(std::optional<Dwarf_Attribute> attribute, const Object* object) const {
  return attribute ? Evaluation(*this, *attribute, object).value() : std::nullopt;
}

// Compilers describe a frame as it is in the body of its function, and not while it is set up or taken down.
bool Frame::is_set_up(std::span<const Dwarf_Op> base) const {
  if (!state_.is_exact) return true;
  const uint64_t place = state_.pc() - bias_;
  const auto instruction = process::decode_instruction(space_, state_.pc());
  return (place < scopes_.entry || place >= scopes_.body) &&
         (state_.has_frame_pointer || sole_register(base) != cpu::frame_pointer) &&
         (!instruction || instruction->kind != process::Instruction::Kind::function_return);
}

std::optional<Operand> Frame::place_in_frame(int64_t offset) const {
  auto attribute = attribute_of(scopes_.calls.back(), DW_AT_frame_base);
  if (!attribute) return std::nullopt;
  const std::span<const Dwarf_Op> base = expression_at(*attribute, state_.lookup_address());
  const bool is_of_caller = base.size() == 1 && base[0].atom == DW_OP_call_frame_cfa && offset >= 0;
  const auto start = is_of_caller || is_set_up(base) ? evaluate(attribute, nullptr) : std::nullopt;
  return start ? std::optional(Operand{start->bits + offset}) : std::nullopt;
}

Entry Frame::call_site() const {
  if (call_site_) return *call_site_;
  const Frame* caller = caller_.frame && !may_return_to_itself(scopes_.calls.back()) ? caller_.frame() : nullptr;
  if (caller == nullptr || caller->state_.is_exact) return call_site_.emplace();
  const Entry site = find_call_site(caller->scopes_.calls.back(), caller->state_.pc() - caller->bias_);
  std::optional<uint64_t> target = fixed_call_target(space_, caller->state_.pc());
  if (const auto computed = caller->evaluate(target_of_call(site), nullptr)) target = computed->bits;
  return call_site_.emplace(target == scopes_.entry + bias_ ? site : Entry());
}

std::vector<Entry> Frame::arguments_of(Entry call) const {
  // A copy of a function may list its parameters in any order, and leave out those that it has no use for.
  const std::vector<Entry> present = parameters_in(call);
  std::vector<Entry> arguments = parameters_in(origin_of(call));
  for (Entry& declared : arguments) {
    const auto found = std::ranges::find(present, declared.addr, [](Entry each) { return origin_of(each).addr; });
    if (found != present.end()) declared = *found;
  }
  std::erase_if(arguments, [](Entry each) {
    return name_of(each).empty() || (has_flag(each, DW_AT_artificial) && name_of(each).starts_with("__"));
  });
  return arguments;
}

void Frame::collect_locals(Entry scope, uint32_t line, int depth, std::vector<Entry>& found) const {
  const std::vector<Entry> children = children_of(scope);
  for (Entry child : children) {
    if (tag_of(child) != DW_TAG_lexical_block || depth >= dwarf::deepest_nesting) continue;
    const bool has_code = dwarf_hasattr(&child, DW_AT_low_pc) != 0 || dwarf_hasattr(&child, DW_AT_ranges) != 0;
    if (has_code && dwarf_haspc(&child, state_.lookup_address() - bias_) == 1)
      collect_locals(child, line, depth + 1, found);
  }
  for (Entry child : children) {
    const std::string_view name = name_of(child);
    if (tag_of(child) != DW_TAG_variable || name.empty() || has_flag(child, DW_AT_artificial) ||
        dwarf_hasattr(&child, DW_AT_declaration) != 0 || std::ranges::count(found, name, name_of) != 0) {
      continue;
    }
    // Its place holds only what was left there until its declaration has run. That of a loop's counter has.
    const auto location = attribute_of(child, DW_AT_location);
    const bool is_set_on_its_line = depth != 0 || !location || !is_expression(*location);
    const uint64_t declared = number_of(child, DW_AT_decl_line).value_or(0);
    if (line == 0 || declared < line || (declared == line && is_set_on_its_line)) found.push_back(child);
  }
}

std::vector<Entry> Frame::locals_of(Entry call, uint32_t line) const {
  std::vector<Entry> found;
  collect_locals(call, line, 0, found);
  return found;
}

std::optional<Object> Frame::locate(Entry variable) const {
  if (Dwarf_Attribute own; dwarf_attr(&variable, DW_AT_location, &own) != nullptr) return locate(own, nullptr);
  if (const auto value = attribute_of(variable, DW_AT_const_value)) return constant_object(*value);
  // That of a static variable is in its origin. Any other that is there belongs to another copy of the function.
  auto inherited = attribute_of(variable, DW_AT_location);
  const auto place = inherited && is_expression(*inherited) ? expression_at(*inherited, 0) : std::span<Dwarf_Op>();
  return inherited && place.size() == 1 && place[0].atom == DW_OP_addr ? locate(*inherited, nullptr) : std::nullopt;
}

std::optional<Object> Frame::locate(Dwarf_Attribute location, const Object* object) const {
  return Evaluation(*this, location, object).object();
}

std::optional<int> Frame::register_of(Entry variable, uint64_t pc) const {
  Dwarf_Attribute location;
  if (dwarf_attr(&variable, DW_AT_location, &location) == nullptr) return std::nullopt;
  const auto number = sole_register(expression_at(location, pc));
  return number ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

std::optional<int64_t> Frame::compute(Entry type, unsigned attribute, const Object& object) const {
  const auto found = attribute_of(type, attribute);
  if (!found) return std::nullopt;
  if (is_expression(*found)) {
    const auto value = evaluate(found, &object);
    return value ? std::optional(static_cast<int64_t>(value->bits)) : std::nullopt;
  }
  const Entry holder = linked(type, attribute);
  if (!exists(holder)) return constant_of(*found);
  const size_t size = size_of(type_of(holder)).value_or(sizeof(int64_t));
  const auto held = locate(holder);
  const auto value = held ? held->read<uint64_t>(space_, size) : std::nullopt;
  return value ? std::optional(extend_sign(*value, size)) : std::nullopt;
}

}  // namespace rankstack::values
