// The parameters that say where debug information and indexes are.
#pragma once

#include "mca/base/parameters.h"
#include "util/dwarf/symbolizer.h"

namespace rankstack::mca {

inline dwarf::SymbolizerOptions symbolizer_options(const Parameters& parameters) {
  const auto mebibytes = static_cast<uint64_t>(parameters.integer(declared::cache_size));
  return {{dwarf::split_folders(parameters.text(declared::debug_path)), {}},
          {parameters.text(declared::cache), mebibytes << 20}};
}

}  // namespace rankstack::mca
