#include "util/dwarf/operand.h"

#include <dwarf.h>

#include <bit>
#include <cmath>

namespace rankstack::dwarf {
namespace {

using Type = Operand::Type;

double real_of(Operand operand) {
  return operand.type.size == sizeof(float) ? std::bit_cast<float>(static_cast<uint32_t>(operand.bits))
                                            : std::bit_cast<double>(operand.bits);
}

// A double has enough digits for a float's result to come out as if it had been computed as one.
Operand from_real(double value, Type type) {
  return {
      type.size == sizeof(float) ? std::bit_cast<uint32_t>(static_cast<float>(value)) : std::bit_cast<uint64_t>(value),
      type};
}

template <class Number>
std::optional<Operand> compare(uint8_t operation, Number left, Number right) {
  switch (operation) {
    case DW_OP_eq: return Operand{left == right};
    case DW_OP_ne: return Operand{left != right};
    case DW_OP_lt: return Operand{left < right};
    case DW_OP_le: return Operand{left <= right};
    case DW_OP_gt: return Operand{left > right};
    case DW_OP_ge: return Operand{left >= right};
    default: return std::nullopt;
  }
}

std::optional<Operand> apply_to_reals(uint8_t operation, double left, double right, Type type) {
  switch (operation) {
    case DW_OP_plus: return from_real(left + right, type);
    case DW_OP_minus: return from_real(left - right, type);
    case DW_OP_mul: return from_real(left * right, type);
    case DW_OP_div: return from_real(left / right, type);
    default: return compare(operation, left, right);
  }
}

std::optional<Operand> divide(uint8_t operation, uint64_t left, uint64_t right, Type type) {
  const bool is_signed = type.kind == Type::signed_integer || (type.kind == Type::generic && operation == DW_OP_div);
  const auto dividend = static_cast<int64_t>(left);
  const auto divisor = static_cast<int64_t>(right);
  if (right == 0 || (is_signed && divisor == -1 && dividend == INT64_MIN)) return std::nullopt;
  if (is_signed) return Operand::of(operation == DW_OP_div ? dividend / divisor : dividend % divisor, type);
  return Operand::of(operation == DW_OP_div ? left / right : left % right, type);
}

}  // namespace

std::optional<Type> Type::of(uint64_t encoding, uint64_t size) {
  const auto with = [&](Kind chosen) { return Type{chosen, static_cast<uint8_t>(size)}; };
  if (size == 0 || size > sizeof(uint64_t)) return std::nullopt;
  switch (encoding) {
    case DW_ATE_signed:
    case DW_ATE_signed_char: return with(signed_integer);
    case DW_ATE_boolean:
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char: return with(unsigned_integer);
    case DW_ATE_float: return size >= sizeof(float) ? std::optional(with(real)) : std::nullopt;
    default: return std::nullopt;
  }
}

Operand Operand::of(uint64_t bits, Type type) {
  if (type.kind == Type::signed_integer) return {static_cast<uint64_t>(extend_sign(bits, type.size)), type};
  return {bits & ~uint64_t{0} >> (64 - 8 * type.size), type};
}

std::optional<Operand> apply(uint8_t operation, Operand operand) {
  const auto [bits, type] = operand;
  if (type.kind == Type::real) {
    if (operation == DW_OP_not) return std::nullopt;
    return from_real(operation == DW_OP_neg ? -real_of(operand) : std::abs(real_of(operand)), type);
  }
  if (operation == DW_OP_not) return Operand::of(~bits, type);
  const bool is_negative = type.kind != Type::unsigned_integer && static_cast<int64_t>(bits) < 0;
  return Operand::of(operation == DW_OP_neg || is_negative ? -bits : bits, type);
}

std::optional<Operand> apply(uint8_t operation, Operand left, Operand right) {
  const Type type = left.type;
  if (type.kind == Type::real || right.type.kind == Type::real) {
    return type == right.type ? apply_to_reals(operation, real_of(left), real_of(right), type) : std::nullopt;
  }
  const uint64_t without_sign = Operand::of(left.bits, {Type::unsigned_integer, type.size}).bits;
  switch (operation) {
    case DW_OP_plus: return Operand::of(left.bits + right.bits, type);
    case DW_OP_minus: return Operand::of(left.bits - right.bits, type);
    case DW_OP_mul: return Operand::of(left.bits * right.bits, type);
    case DW_OP_div:
    case DW_OP_mod: return divide(operation, left.bits, right.bits, type);
    case DW_OP_and: return Operand::of(left.bits & right.bits, type);
    case DW_OP_or: return Operand::of(left.bits | right.bits, type);
    case DW_OP_xor: return Operand::of(left.bits ^ right.bits, type);
    case DW_OP_shl: return Operand::of(right.bits < 64 ? left.bits << right.bits : 0, type);
    case DW_OP_shr: return Operand::of(right.bits < 64 ? without_sign >> right.bits : 0, type);
    case DW_OP_shra: return Operand::of(extend_sign(left.bits, type.size) >> (right.bits < 64 ? right.bits : 63), type);
    default: break;
  }
  if (type.kind == Type::unsigned_integer) return compare(operation, left.bits, right.bits);
  return compare(operation, static_cast<int64_t>(left.bits), static_cast<int64_t>(right.bits));
}

std::optional<Operand> convert(Operand operand, Type type) {
  const bool is_real = operand.type.kind == Type::real;
  if (type.kind != Type::real && !is_real) return Operand::of(operand.bits, type);
  // Beyond this, a double does not hold every integer.
  constexpr double largest = 0x1p53;
  double value = operand.type.kind == Type::signed_integer ? static_cast<double>(static_cast<int64_t>(operand.bits))
                                                           : static_cast<double>(operand.bits);
  if (is_real) value = real_of(operand);
  if (is_real && type.kind == Type::real) return from_real(value, type);
  if (std::isnan(value) || std::abs(value) >= largest) return std::nullopt;
  return is_real ? Operand::of(static_cast<int64_t>(value), type) : from_real(value, type);
}

}  // namespace rankstack::dwarf
