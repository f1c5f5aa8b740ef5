// What a binary's code and symbols say about a frame. Few logs have a build ID, so this is how a binary that has
// been rebuilt is noticed.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "opal/logs/frames/log_frame.h"
#include "util/dwarf/symbolizer.h"

namespace rankstack::logs {

// What a frame's address is known to point at.
enum class Role : uint8_t {
  exact,
  after_call,
  inside_call,        // its last byte
  likely_after_call,  // exact if there is no call before it
  either,             // exact or after a call, and nothing says which
};

// Addresses are as the linker saw them. Nothing if the binary's code cannot be had, or is not for this processor.
std::optional<bool> follows_call(const dwarf::Symbolizer& binary, uint64_t address);
bool is_signal_return(const dwarf::Symbolizer& binary, uint64_t address);

// Whether a name from a log, which may be demangled and cut short, is that of the symbol.
bool is_name_of(std::string_view name, const dwarf::Symbol& symbol);

bool has_symbol_named(dwarf::Symbolizer& binary, std::string_view name);

// Where the frame's symbol and offset lie in the binary. Nothing if it has no such symbol at a place that agrees with
// the low bits of the frame's address, which loading does not change.
std::optional<uint64_t> place_by_symbol(dwarf::Symbolizer& binary, const LogFrame& frame);

// Nothing if the binary has no code segment that could have been the mapping in the kernel's line.
std::optional<uint64_t> place_by_mapping(const dwarf::Symbolizer& binary, const LogFrame& frame);

// Whether a frame in this role can have been at `address`.
bool is_possible(dwarf::Symbolizer& binary, uint64_t address, Role role);

}  // namespace rankstack::logs
