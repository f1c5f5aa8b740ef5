// The values on the stack of a DWARF expression, and their arithmetic.
#pragma once

#include <cstdint>
#include <optional>

namespace rankstack::dwarf {

struct Operand {
  struct Type {
    enum Kind : uint8_t { generic, signed_integer, unsigned_integer, real } kind = generic;
    uint8_t size = sizeof(uint64_t);

    // From DW_AT_encoding. Nothing for one that is wider than a word, or of another kind.
    static std::optional<Type> of(uint64_t encoding, uint64_t size);
    bool operator==(const Type&) const = default;
  };

  uint64_t bits = 0;  // an integer's are extended to the whole word
  Type type{};

  // From the low bytes of `bits`.
  static Operand of(uint64_t bits, Type type);
};

// These give nothing for an operation that is unknown or has no result.
std::optional<Operand> apply(uint8_t operation, Operand operand);
std::optional<Operand> apply(uint8_t operation, Operand left, Operand right);
std::optional<Operand> convert(Operand operand, Operand::Type type);

inline int64_t extend_sign(uint64_t value, uint64_t size) {
  const uint64_t unused = size != 0 && size < sizeof value ? 64 - 8 * size : 0;
  return static_cast<int64_t>(value << unused) >> unused;
}

}  // namespace rankstack::dwarf
