// Works out where a position-independent binary was loaded, for formats that print only absolute addresses.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "opal/logs/placement/placement.h"

namespace rankstack::logs {

// The frames are of one process, and all lie in the binary. The low 12 bits of an address survive loading, so each
// page of code is tried. Nothing unless exactly one fits, and chance alone is unlikely to have made it fit.
std::optional<uint64_t> infer_load_bias(dwarf::Symbolizer& binary, std::span<Placement* const> frames);

// Whether the frame's own name for its function, if it has one, is that of a symbol at `address`. Nothing if
// either has no name.
std::optional<bool> has_its_name(dwarf::Symbolizer& binary, const Placement& placement, uint64_t address);

}  // namespace rankstack::logs
