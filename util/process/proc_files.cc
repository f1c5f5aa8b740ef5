#include "util/process/proc_files.h"

#include <unistd.h>

#include <array>

#include "util/safe/io.h"
#include "util/safe/strings.h"

namespace rankstack::process {

std::string read_text(const std::string& path, int folder) {
  const safe::ScopedFd fd = safe::open_at(folder, path.c_str());
  std::string text;
  std::array<char, 4096> chunk;
  for (ssize_t count = 0; fd && (count = read(fd.get(), chunk.data(), chunk.size())) > 0;) {
    text.append(chunk.data(), count);
  }
  return text;
}

std::optional<uint64_t> labelled_number(std::string_view text, std::string_view label) {
  while (!text.empty()) {
    std::string_view line = safe::take_field(text, "\n");
    if (!safe::take_prefix(line, label)) continue;
    const auto number = safe::parse_number<uint64_t>(safe::take_word(line));
    return number && safe::take_word(line) == "kB" ? *number * 1024 : number;
  }
  return std::nullopt;
}

}  // namespace rankstack::process
