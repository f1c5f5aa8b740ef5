// What the commands that read logs share.
#pragma once

#include "opal/tools/command.h"

namespace rankstack::tools {

dwarf::SymbolizerOptions symbolizer_options(const Assignments& assignments, const logs::Places& places);

// Says so if the start of a log shows that no frame will be found in it.
void warn_if_not_text(std::string_view start, const std::string& name);

}  // namespace rankstack::tools
