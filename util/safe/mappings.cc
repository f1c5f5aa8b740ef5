#include "util/safe/mappings.h"

#include <array>

#include "util/safe/io.h"
#include "util/safe/strings.h"

namespace rankstack::safe {
namespace {

// Leaves the path in `line`.
Mapping take_mapping(std::string_view& line) {
  const auto take_hex = [&](std::string_view end) {
    return parse_number<uint64_t>(take_field(line, end), 16).value_or(0);
  };
  Mapping mapping;
  mapping.start = take_hex("-");
  mapping.end = take_hex(" ");
  const std::string_view access = take_word(line);
  mapping.readable = access.find('r') != std::string_view::npos;
  mapping.writable = access.find('w') != std::string_view::npos;
  mapping.executable = access.find('x') != std::string_view::npos;
  mapping.offset = take_hex(" ");
  take_word(line);  // the device
  mapping.inode = parse_number<uint64_t>(take_word(line)).value_or(0);
  line = without_deletion_mark(trim(line));
  return mapping;
}

}  // namespace

std::string_view without_deletion_mark(std::string_view path) {
  constexpr std::string_view mark = " (deleted)";
  if (path.ends_with(mark)) path.remove_suffix(mark.size());
  return path;
}

int for_each_mapping(int maps_fd, FunctionRef<void(const Mapping&, std::string_view)> visit) {
  std::array<char, 4352> buffer;
  return for_each_mapping(maps_fd, buffer, visit);
}

int for_each_mapping(int maps_fd, std::span<char> buffer, FunctionRef<void(const Mapping&, std::string_view)> visit) {
  Mapping first_page;
  return for_each_piece(maps_fd, '\n', buffer, [&](std::string_view line) {
    Mapping mapping = take_mapping(line);
    const bool has_file = mapping.inode != 0 || line == "[vdso]";
    if (has_file && mapping.offset == 0 && mapping.readable) first_page = mapping;
    if (has_file && mapping.inode == first_page.inode) mapping.file_start = first_page.start;
    visit(mapping, line);
  });
}

void write_file_mapped_at(uint64_t address, Text& path) {
  for_each_mapping(open_file("/proc/thread-self/maps").get(), [&](const Mapping& mapping, std::string_view file) {
    if (mapping.contains(address)) path << file;
  });
}

}  // namespace rankstack::safe
