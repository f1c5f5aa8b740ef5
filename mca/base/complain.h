// How mca/base hands a problem with the user's input to its caller, who decides whether this rank speaks.
#pragma once

#include <string_view>

#include "util/safe/function_ref.h"

namespace rankstack::mca {

using Complain = safe::FunctionRef<void(std::string_view message)>;

inline constexpr auto stay_silent = [](std::string_view) {};

}  // namespace rankstack::mca
