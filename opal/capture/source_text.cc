#include "opal/capture/source_text.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <span>

#include "util/process/proc_files.h"
#include "util/safe/strings.h"

namespace rankstack::capture {
namespace {

constexpr uint32_t lines_around = 2;
constexpr size_t longest_line = 160;
constexpr off_t largest_file = 64 << 20;

bool is_later(const timespec& time, const timespec& other) {
  return std::pair(time.tv_sec, time.tv_nsec) > std::pair(other.tv_sec, other.tv_nsec);
}

bool is_older_than_build(const std::string& path, const std::string& built_file) {
  struct stat source{};
  struct stat built{};
  if (stat(path.c_str(), &source) != 0 || stat(built_file.c_str(), &built) != 0 || !S_ISREG(source.st_mode) ||
      source.st_size > largest_file || is_later(source.st_mtim, built.st_mtim)) {
    return false;
  }
  // An older version may have been put back with its date. Where both files were copied so, that shows nothing.
  const bool is_build_in_place = built.st_ctim.tv_sec - built.st_mtim.tv_sec <= 1;
  return !is_build_in_place || !is_later(source.st_ctim, built.st_ctim);
}

bool is_in_name(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }

bool has_word(std::string_view line, std::string_view word) {
  for (size_t start = 0, end = 0; start < line.size(); start = end + 1) {
    end = std::find_if_not(line.begin() + start, line.end(), is_in_name) - line.begin();
    if (safe::equals_in_any_case(line.substr(start, end - start), word)) return true;
  }
  return false;
}

// gfortran's columns are only somewhere near the end of a statement.
bool lacks_token(std::span<const std::string_view> lines, const dwarf::SourceFrame& token, bool is_fortran) {
  if (token.line == 0 || token.column == 0) return false;
  if (token.line > lines.size()) return true;
  const std::string_view line = lines[token.line - 1];
  if (is_fortran) return false;
  const size_t place = token.column - 1;
  return place >= line.size() || safe::white_space.find(line[place]) != std::string_view::npos ||
         (place != 0 && place + 1 < line.size() && std::ranges::all_of(line.substr(place - 1, 3), is_in_name));
}

// A program that was copied or linked after the change is newer than the file all the same.
bool has_moved(std::span<const std::string_view> lines, const Landmarks& landmarks) {
  if (std::ranges::any_of(landmarks.tokens,
                          [&](const auto& each) { return lacks_token(lines, each, landmarks.is_fortran); }))
    return true;
  const std::string_view name =
      safe::first(landmarks.name, std::ranges::find_if_not(landmarks.name, is_in_name) - landmarks.name.begin());
  if (name.empty() || name == "operator" || name.starts_with('_') || landmarks.line == 0) return false;
  if (landmarks.line > lines.size()) return true;
  // Fortran gives the last line of a statement that is continued.
  size_t first = landmarks.line - 1;
  while (landmarks.is_fortran && first != 0 && safe::trim(lines[first - 1]).ends_with('&')) --first;
  const auto has_name = [&](std::string_view line) { return has_word(line, name); };
  // A macro may have made the name.
  return std::ranges::none_of(lines.first(landmarks.line).subspan(first), has_name) &&
         std::ranges::any_of(lines, has_name);
}

std::string for_display(std::string_view line) {
  constexpr size_t tab_width = 8;
  std::string text;
  for (const char letter : safe::first(line, line.find_last_not_of(safe::white_space) + 1)) {
    if (text.size() >= longest_line && (letter & 0xc0) != 0x80) return text + "...";
    text.append(letter == '\t' ? tab_width - text.size() % tab_width : 1, letter == '\t' ? ' ' : letter);
  }
  return text;
}

}  // namespace

record::Excerpt read_excerpt(const dwarf::SourceFrame& source, const Landmarks& landmarks,
                             const std::string& built_file) {
  // A relative folder is one that the build has disguised.
  const std::string path = std::filesystem::path(source.folder) / source.file;
  if (!path.starts_with('/') || !is_older_than_build(path, built_file)) return {};
  const std::string text = process::read_text(path);
  std::string_view rest = text;
  safe::take_prefix(rest, "\xef\xbb\xbf");
  std::vector<std::string_view> lines;
  while (!rest.empty()) lines.push_back(safe::take_field(rest, "\n"));
  if (source.line > lines.size() || has_moved(lines, landmarks)) return {};

  const auto is_blank = [&](size_t number) { return safe::trim(lines[number - 1]).empty(); };
  uint32_t first = source.line - std::min(source.line - 1, lines_around);
  size_t last = std::min<size_t>(source.line + lines_around, lines.size());
  if (is_blank(source.line)) return {};
  while (is_blank(first)) ++first;
  while (is_blank(last)) --last;
  record::Excerpt excerpt{source.line, first, source.file, {}};
  for (size_t number = first; number <= last; ++number) excerpt.lines.push_back(for_display(lines[number - 1]));
  return excerpt;
}

}  // namespace rankstack::capture
