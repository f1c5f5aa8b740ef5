// `rankstack symbolize --obj`: answers addresses on standard input in llvm-symbolizer's default format.
#pragma once

#include "util/dwarf/symbolizer.h"

namespace rankstack::tools {

// Each answer is written before more input is waited for; what is ready is answered in bulk.
void answer_addresses(dwarf::Symbolizer& symbolizer);

}  // namespace rankstack::tools
