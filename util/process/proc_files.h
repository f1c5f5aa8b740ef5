// Reading the small text files of /proc and /sys.
#pragma once

#include <fcntl.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace rankstack::process {

// Empty if the file cannot be read.
std::string read_text(const std::string& path, int folder = AT_FDCWD);

// The number after `label` on the line that starts with it, in bytes if "kB" follows; nothing for a word such
// as "unlimited".
std::optional<uint64_t> labelled_number(std::string_view text, std::string_view label);

}  // namespace rankstack::process
