// Finds what a mistyped word was meant to be.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace rankstack::tools {

// The name that `typed` is the start of, or is a slip or two away from, in any letter case.
std::optional<std::string> nearest_name(std::string_view typed, std::span<const std::string> names);

}  // namespace rankstack::tools
