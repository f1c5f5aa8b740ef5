// Loads components that were built outside the tree.
#pragma once

#include <string_view>

#include "mca/base/complain.h"
#include "mca/base/registry.h"

namespace rankstack::mca {

// Calls `visit` with each rankstack_*.so in `folders`, which ':' separates.
void for_each_component_file(std::string_view folders, safe::FunctionRef<void(const char* path)> visit,
                             Complain complain);

// Adds the file's component, or says why it is skipped.
void load_component(const char* path, Registry& registry, Complain complain);

}  // namespace rankstack::mca
