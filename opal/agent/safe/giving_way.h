// The libraries whose handlers only print a worse trace and die. The agent takes their place, so that a crash
// has one report.
#pragma once

#include <array>
#include <string_view>

namespace rankstack::agent {

struct YieldingLibrary {
  std::string_view stem;
  std::string_view name;
  // If this variable asks for "freeze" or "debug", the user wants the library's handler, and it stays.
  const char* variable = nullptr;
};

inline constexpr std::array yielding_libraries{
    YieldingLibrary{"libopen-pal", "Open MPI"}, YieldingLibrary{"libucs", "UCX", "UCX_HANDLE_ERRORS"},
    YieldingLibrary{"libinfinipath", "PSM"},    YieldingLibrary{"libpsm2", "PSM2"},
    YieldingLibrary{"libgfortran", "gfortran"},
};

}  // namespace rankstack::agent
