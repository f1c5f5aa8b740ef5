#include "mca/base/parameter_file.h"

#include <sys/stat.h>

#include "util/safe/io.h"
#include "util/safe/strings.h"
#include "util/safe/text.h"

namespace rankstack::mca {
namespace {

constexpr long largest_file = 1 << 20;

// Takes a quoted value, or one that ends before any of `ends`.
std::string_view take_value(std::string_view& rest, std::string_view ends) {
  rest = safe::trim(rest);
  for (const std::string_view quote : {"\"", "'"}) {
    if (rest.find(quote, 1) != std::string_view::npos && safe::take_prefix(rest, quote)) {
      return safe::take_field(rest, quote);
    }
  }
  return safe::take_field(rest, ends);
}

std::string_view without_comment(std::string_view value) {
  const bool is_quoted = value.starts_with('"') || value.starts_with('\'');
  return is_quoted ? value : safe::first(value, std::min(value.find(" #"), value.find("\t#")));
}

struct Parser {
  const char* path;
  Source source;
  Settings& settings;
  Complain complain;
  int line_number = 0;
  bool in_comment = false;

  void parse(std::string_view line) {
    if (++line_number == 1) {
      safe::take_prefix(line, "\xef\xbb\xbf");
      if (line.starts_with("\xff\xfe") || line.starts_with("\xfe\xff")) {
        complain(safe::Message("ignoring ", path, ": it is in UTF-16; save it as UTF-8").view());
      }
    }
    line = without_block_comments(line);
    if (line.starts_with('-')) {
      parse_options(line);
    } else {
      parse_assignment(line);
    }
  }

  std::string_view without_block_comments(std::string_view line) {
    while (true) {
      line = safe::trim(line);
      in_comment = in_comment || safe::take_prefix(line, "/*");
      if (!in_comment) return line;
      const size_t end = line.find("*/");
      if (end == std::string_view::npos) return {};
      line.remove_prefix(end + 2);
      in_comment = false;
    }
  }

  // --mca NAME VALUE, any number of times.
  void parse_options(std::string_view line) {
    while (!line.empty() && !line.starts_with('#')) {
      const std::string_view option = safe::take_word(line);
      if (option != "--mca" && option != "-mca") continue;
      const std::string_view name = safe::take_word(line);
      set(name, take_value(line, safe::white_space));
    }
  }

  // NAME = VALUE, also as it would be written for a shell.
  void parse_assignment(std::string_view line) {
    if (safe::take_prefix(line, "export ")) line = safe::trim(line);
    safe::take_prefix(line, "OMPI_MCA_");
    const std::string_view name = safe::first(line, line.find_first_of("=: \t"));
    line = safe::trim(safe::skip(line, name.size()));
    if (safe::take_prefix(line, "=")) {
      line = without_comment(safe::trim(line));
      set(name, take_value(line, ""));
    } else if (is_our_name(name)) {
      complain(safe::Message("ignoring line ", line_number, " of ", path, ": write it as ", name, " = VALUE").view());
    }
  }

  void set(std::string_view name, std::string_view value) const {
    settings.set({name, value, source, path, line_number}, complain);
  }
};

}  // namespace

void read_parameter_file(const char* path, Source source, Settings& settings, Complain complain) {
  const safe::ScopedFd fd = safe::open_file(path, O_RDONLY | O_NONBLOCK);
  struct stat status{};
  if (!fd || safe::sys(SYS_fstat, fd.get(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  if (status.st_size > largest_file) {
    complain(safe::Message("ignoring ", path, ": it is larger than ", largest_file, " bytes").view());
    return;
  }
  // Longer than any value, so that one that is cut is also refused.
  std::array<char, 2 * sizeof(safe::Path)> buffer;
  Parser parser{path, source, settings, complain};
  safe::for_each_piece(fd.get(), '\n', buffer, [&](std::string_view lines) {
    do {
      parser.parse(safe::take_field(lines, "\r"));
    } while (!lines.empty());
  });
}

}  // namespace rankstack::mca
