#include "util/dwarf/expression.h"

#include <dwarf.h>

#include <algorithm>
#include <array>

namespace rankstack::dwarf {
namespace {

using Value = std::optional<Operand>;

Value register_value(uint64_t number, uint64_t offset, const Machine& machine) {
  return number < machine.registers.size() && machine.known[number] ? Value(Operand{machine.registers[number] + offset})
                                                                    : std::nullopt;
}

Value load(Value address, uint64_t size, std::optional<Operand::Type> type, const Machine& machine) {
  uint64_t word = 0;
  const bool is_read = address && type && size <= sizeof word && machine.read(address->bits, &word, size);
  return is_read ? Value(Operand::of(word, *type)) : std::nullopt;
}

class Evaluator {
 public:
  explicit Evaluator(const Machine& machine) : machine_(machine) {}

  Value run(std::span<const Dwarf_Op> expression) {
    // It may jump backwards.
    constexpr int most_steps = 1000;
    auto next = expression.begin();
    for (int steps = 0; next != expression.end(); ++steps) {
      const Dwarf_Op& operation = *next++;
      const bool is_jump = operation.atom == DW_OP_skip || operation.atom == DW_OP_bra;
      const Value condition = operation.atom == DW_OP_bra ? pop() : Operand{1};
      if (steps == most_steps || !condition || (!is_jump && !step(operation))) return std::nullopt;
      if (!is_jump || condition->bits == 0) continue;
      constexpr uint64_t size_of_jump = 3;
      const uint64_t target = operation.offset + size_of_jump + static_cast<int16_t>(operation.number);
      next = std::ranges::lower_bound(expression, target, {}, &Dwarf_Op::offset);
    }
    return pop();
  }

 private:
  bool push(Value value) {
    if (!value || size_ == values_.size()) return false;
    values_[size_++] = *value;
    return true;
  }
  Value peek(size_t depth) const { return depth < size_ ? Value(values_[size_ - 1 - depth]) : std::nullopt; }
  Value pop() { return size_ > 0 ? Value(values_[--size_]) : std::nullopt; }

  // The top one goes below the next `count` less one.
  bool rotate(size_t count) {
    if (size_ < count) return false;
    const auto top = std::span(values_).first(size_).last(count);
    std::ranges::rotate(top, top.end() - 1);
    return true;
  }

  std::optional<Operand::Type> type_named_by(const Dwarf_Op& operation) const {
    if (operation.number == 0) return Operand::Type();
    return machine_.surroundings != nullptr ? machine_.surroundings->type_named_by(operation) : std::nullopt;
  }

  bool change_type(const Dwarf_Op& operation, bool keeps_bits) {
    const Value value = pop();
    const auto type = type_named_by(operation);
    return value && type && push(keeps_bits ? Operand::of(value->bits, *type) : convert(*value, *type));
  }

  bool calculate(uint8_t code, Value right) {
    const Value left = pop();
    return left && right && push(apply(code, *left, *right));
  }

  bool step(const Dwarf_Op& operation) {
    const uint8_t code = operation.atom;
    if (code >= DW_OP_lit0 && code <= DW_OP_lit31) return push(Operand{static_cast<uint64_t>(code - DW_OP_lit0)});
    if (code >= DW_OP_const1u && code <= DW_OP_consts) return push(Operand{operation.number});
    if (code >= DW_OP_breg0 && code <= DW_OP_breg31)
      return push(register_value(code - DW_OP_breg0, operation.number, machine_));
    switch (code) {
      case DW_OP_bregx: return push(register_value(operation.number, operation.number2, machine_));
      case DW_OP_call_frame_cfa: return machine_.frame_address && push(Operand{*machine_.frame_address});
      case DW_OP_plus_uconst: return calculate(DW_OP_plus, Operand{operation.number});
      case DW_OP_deref: return push(load(pop(), sizeof(uint64_t), Operand::Type(), machine_));
      case DW_OP_deref_size: return push(load(pop(), operation.number, Operand::Type(), machine_));
      case DW_OP_deref_type:
      case DW_OP_GNU_deref_type: return push(load(pop(), operation.number, type_named_by(operation), machine_));
      case DW_OP_convert:
      case DW_OP_GNU_convert: return change_type(operation, false);
      case DW_OP_reinterpret:
      case DW_OP_GNU_reinterpret: return change_type(operation, true);
      case DW_OP_dup: return push(peek(0));
      case DW_OP_over: return push(peek(1));
      case DW_OP_pick: return push(peek(operation.number));
      case DW_OP_swap: return rotate(2);
      case DW_OP_rot: return rotate(3);
      case DW_OP_drop: return pop().has_value();
      case DW_OP_nop:
      case DW_OP_stack_value: return true;
      case DW_OP_abs:
      case DW_OP_neg:
      case DW_OP_not: {
        const Value operand = pop();
        return operand && push(apply(code, *operand));
      }
      default: break;
    }
    if (code >= DW_OP_and && code <= DW_OP_ne) return calculate(code, pop());
    return machine_.surroundings != nullptr && push(machine_.surroundings->supply(operation));
  }

  const Machine& machine_;
  std::array<Operand, 12> values_{};
  size_t size_ = 0;
};

std::optional<uint64_t> bits_of(Value value) { return value ? std::optional(value->bits) : std::nullopt; }

}  // namespace

std::optional<Operand> evaluate_typed(std::span<const Dwarf_Op> expression, const Machine& machine) {
  return Evaluator(machine).run(expression);
}

std::optional<uint64_t> evaluate(std::span<const Dwarf_Op> expression, const Machine& machine) {
  return bits_of(evaluate_typed(expression, machine));
}

std::optional<uint64_t> read_location(std::span<const Dwarf_Op> location, const Machine& machine) {
  if (location.empty()) return std::nullopt;
  const Dwarf_Op& last = location.back();
  if (last.atom == DW_OP_regx) return bits_of(register_value(last.number, 0, machine));
  const Value result = evaluate_typed(location, machine);
  return bits_of(last.atom == DW_OP_stack_value ? result : load(result, sizeof(uint64_t), Operand::Type(), machine));
}

}  // namespace rankstack::dwarf
