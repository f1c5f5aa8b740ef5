// Evaluates the DWARF expressions that unwind tables are made of.
#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <span>

#include "util/safe/cpu.h"
#include "util/safe/loaded_image.h"

namespace rankstack::dwarf {

struct Machine {
  const safe::cpu::Registers& registers;
  safe::ReadMemory read;
  uint64_t frame_address = 0;  // the CFA
};

// What the expression leaves on top of its stack; nothing if it cannot be evaluated.
std::optional<uint64_t> evaluate(std::span<const Dwarf_Op> expression, const Machine& machine);

// The word that a location holds, be it in memory, in a register or computed.
std::optional<uint64_t> read_location(std::span<const Dwarf_Op> location, const Machine& machine);

}  // namespace rankstack::dwarf
