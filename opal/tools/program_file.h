// Looks at a program before `rankstack run` starts it.
#pragma once

#include <string>

namespace rankstack::tools {

// Why the loader will not preload a library into the program that a shell would find under `name`, such as "is
// statically linked". Empty if it will, or if there is no such program.
std::string why_not_preloadable(const std::string& name);

}  // namespace rankstack::tools
