// Evaluates DWARF expressions: those of unwind tables, and those that say where a variable is.
#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <span>

#include "util/dwarf/operand.h"
#include "util/safe/cpu.h"
#include "util/safe/loaded_image.h"

namespace rankstack::dwarf {

// What the expression of a variable may need besides registers and memory.
class Surroundings {
 public:
  // What an operation pushes that only the debug information can explain, such as DW_OP_fbreg.
  virtual std::optional<Operand> supply(const Dwarf_Op& operation) = 0;
  virtual std::optional<Operand::Type> type_named_by(const Dwarf_Op& operation) = 0;

 protected:
  ~Surroundings() = default;
};

struct Machine {
  const safe::cpu::Registers& registers;
  safe::ReadMemory read;
  std::optional<uint64_t> frame_address{};  // the CFA
  safe::cpu::RegisterSet known = ~safe::cpu::RegisterSet();
  Surroundings* surroundings = nullptr;
};

// What the expression leaves on top of its stack; nothing if it cannot be evaluated.
std::optional<Operand> evaluate_typed(std::span<const Dwarf_Op> expression, const Machine& machine);
std::optional<uint64_t> evaluate(std::span<const Dwarf_Op> expression, const Machine& machine);

// The word that a location holds, be it in memory, in a register or computed.
std::optional<uint64_t> read_location(std::span<const Dwarf_Op> location, const Machine& machine);

}  // namespace rankstack::dwarf
