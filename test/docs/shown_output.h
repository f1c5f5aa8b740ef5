// Compares the output that a page shows with what its command printed.
#pragma once

#include "test/support/sandbox.h"

namespace rankstack::test {

// The first shown line that `printed` lacks, or "". Lines must come in order, and a page may leave any out or wrap
// them. What differs between runs stands for any of its kind: the hosts n17 and n18, the folder /work/, an address, and
// a number of five digits or more. "..." stands for any text within a line.
std::string first_missing_line(const Words& shown, const std::string& printed);

}  // namespace rankstack::test
