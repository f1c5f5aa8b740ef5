#include "util/dwarf/expression.h"

#include <dwarf.h>

#include <array>

namespace rankstack::dwarf {
namespace {

using Value = std::optional<uint64_t>;

class Stack {
 public:
  bool push(Value value) {
    if (!value || size_ == values_.size()) return false;
    values_[size_++] = *value;
    return true;
  }
  Value peek(size_t depth) const { return depth < size_ ? Value(values_[size_ - 1 - depth]) : std::nullopt; }
  Value pop() { return size_ > 0 ? Value(values_[--size_]) : std::nullopt; }

 private:
  std::array<uint64_t, 16> values_{};
  size_t size_ = 0;
};

Value plus(Value value, uint64_t offset) { return value ? Value(*value + offset) : std::nullopt; }

Value register_value(uint64_t number, const Machine& machine) {
  return number < machine.registers.size() ? Value(machine.registers[number]) : std::nullopt;
}

Value word_at(Value address, const Machine& machine) {
  uint64_t word = 0;
  return address && machine.read(*address, &word, sizeof word) ? Value(word) : std::nullopt;
}

Value combine(uint8_t operation, uint64_t left, uint64_t right) {
  switch (operation) {
    case DW_OP_plus: return left + right;
    case DW_OP_minus: return left - right;
    case DW_OP_mul: return left * right;
    case DW_OP_and: return left & right;
    case DW_OP_or: return left | right;
    case DW_OP_shl: return right < 64 ? left << right : 0;
    case DW_OP_shr: return right < 64 ? left >> right : 0;
    case DW_OP_ge: return static_cast<int64_t>(left) >= static_cast<int64_t>(right);
    case DW_OP_lt: return static_cast<int64_t>(left) < static_cast<int64_t>(right);
    default: return std::nullopt;
  }
}

bool step(const Dwarf_Op& operation, Stack& stack, const Machine& machine) {
  const uint8_t code = operation.atom;
  if (code >= DW_OP_lit0 && code <= DW_OP_lit31) return stack.push(code - DW_OP_lit0);
  if (code >= DW_OP_const1u && code <= DW_OP_consts) return stack.push(operation.number);
  if (code >= DW_OP_breg0 && code <= DW_OP_breg31) {
    return stack.push(plus(register_value(code - DW_OP_breg0, machine), operation.number));
  }
  switch (code) {
    case DW_OP_bregx: return stack.push(plus(register_value(operation.number, machine), operation.number2));
    case DW_OP_call_frame_cfa: return stack.push(machine.frame_address);
    case DW_OP_plus_uconst: return stack.push(plus(stack.pop(), operation.number));
    case DW_OP_deref: return stack.push(word_at(stack.pop(), machine));
    case DW_OP_dup: return stack.push(stack.peek(0));
    case DW_OP_over: return stack.push(stack.peek(1));
    case DW_OP_drop: return stack.pop().has_value();
    case DW_OP_nop: return true;
    default: break;
  }
  const Value right = stack.pop();
  const Value left = stack.pop();
  return left && right && stack.push(combine(code, *left, *right));
}

}  // namespace

std::optional<uint64_t> evaluate(std::span<const Dwarf_Op> expression, const Machine& machine) {
  Stack stack;
  for (const Dwarf_Op& operation : expression) {
    if (!step(operation, stack, machine)) return std::nullopt;
  }
  return stack.pop();
}

std::optional<uint64_t> read_location(std::span<const Dwarf_Op> location, const Machine& machine) {
  if (location.empty()) return std::nullopt;
  const Dwarf_Op& last = location.back();
  if (last.atom == DW_OP_regx) return register_value(last.number, machine);
  if (last.atom == DW_OP_stack_value) return evaluate(location.first(location.size() - 1), machine);
  return word_at(evaluate(location, machine), machine);
}

}  // namespace rankstack::dwarf
