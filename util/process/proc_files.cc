#include "util/process/proc_files.h"

#include <unistd.h>

#include <array>

#include "util/safe/io.h"
#include "util/safe/strings.h"

namespace rankstack::process {
namespace {

std::string_view after_label(std::string_view text, std::string_view label) {
  while (!text.empty()) {
    std::string_view line = safe::take_field(text, "\n");
    if (safe::take_prefix(line, label)) return line;
  }
  return {};
}

}  // namespace

std::string read_text(const std::string& path, int folder) {
  const safe::ScopedFd fd = safe::open_at(folder, path.c_str());
  std::string text;
  std::array<char, 4096> chunk;
  for (ssize_t count = 0; fd && (count = read(fd.get(), chunk.data(), chunk.size())) > 0;) {
    text.append(chunk.data(), count);
  }
  return text;
}

std::string read_line(const std::string& path, int folder) { return std::string(safe::trim(read_text(path, folder))); }

std::vector<std::string> names_in(const std::string& folder) {
  std::vector<std::string> names;
  safe::for_each_entry(folder.c_str(), [&](std::string_view name) {
    if (!name.starts_with('.')) names.emplace_back(name);
  });
  std::ranges::sort(names, {}, [](std::string_view name) { return std::pair(name.size(), name); });
  return names;
}

std::string_view labelled_word(std::string_view text, std::string_view label) {
  std::string_view rest = after_label(text, label);
  return safe::take_word(rest);
}

std::optional<uint64_t> labelled_number(std::string_view text, std::string_view label) {
  std::string_view rest = after_label(text, label);
  const auto number = safe::parse_number<uint64_t>(safe::take_word(rest));
  return number && safe::take_word(rest) == "kB" ? *number * 1024 : number;
}

}  // namespace rankstack::process
