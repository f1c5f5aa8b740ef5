// Reading the small text files of /proc and /sys.
#pragma once

#include <fcntl.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rankstack::process {

// Empty if the file cannot be read.
std::string read_text(const std::string& path, int folder = AT_FDCWD);

// Without the white space around it.
std::string read_line(const std::string& path, int folder = AT_FDCWD);

// Sorted, with shorter ones first so that numbers are in order. Empty if the folder cannot be read.
std::vector<std::string> names_in(const std::string& folder);

// The word after `label` on the line that starts with it.
std::string_view labelled_word(std::string_view text, std::string_view label);

// The number after `label` on the line that starts with it, in bytes if "kB" follows; nothing for a word such
// as "unlimited".
std::optional<uint64_t> labelled_number(std::string_view text, std::string_view label);

}  // namespace rankstack::process
