#include "test/docs/pages.h"

#include <re2/re2.h>

#include <algorithm>
#include <sstream>

namespace rankstack::test {
namespace {

std::string replaced(std::string text, const RE2& pattern, const char* with) {
  RE2::GlobalReplace(&text, pattern, with);
  return text;
}

Words all_matches(const std::string& text, const RE2& pattern) {
  Words found;
  re2::StringPiece rest(text);
  for (std::string each; RE2::FindAndConsume(&rest, pattern, &each);) found.push_back(each);
  return found;
}

// As GitHub makes it.
std::string anchor_of(std::string heading) {
  for (char& letter : heading) letter = static_cast<char>(tolower(letter));
  return replaced(replaced(heading, "[^a-z0-9_ -]", ""), " ", "-");
}

void add_block(const std::string& label, const std::string& text, ManualPage& page) {
  if (label == "c") page.c_program = text;
  const bool has_commands = label == "sh" || label == "console";
  const bool is_known = RE2::FullMatch(label, "text|c|cpp|cmake|ini|json|yaml");
  const size_t earlier = page.commands.size();
  std::istringstream lines(has_commands ? replaced(text, R"( *\\\n *)", " ") : text);
  for (std::string line; std::getline(lines, line);) {
    const bool has_prompt = line.starts_with("$ ");
    if (label == "sh" || (label == "console" && has_prompt)) {
      const std::string command = replaced(line, R"(^\$ |(^| +)# .*)", "");
      if (!command.empty()) page.commands.push_back({command, {}});
    } else if (page.commands.size() > earlier) {
      page.commands.back().output.push_back(line);
    } else if (has_prompt || !is_known) {
      page.unlabelled.push_back(line);
    }
  }
}

}  // namespace

ManualPage parse_page(const std::string& name, const std::string& markdown) {
  ManualPage page{.name = name};
  std::string prose;
  std::istringstream lines(markdown);
  for (std::string line, indent, label, heading; std::getline(lines, line);) {
    if (RE2::FullMatch(line, "( *)```(.*)", &indent, &label)) {
      std::string block;
      while (std::getline(lines, line) && line != indent + "```") {
        block += line.substr(std::min(indent.size(), line.size())) + "\n";
      }
      add_block(label, block, page);
      continue;
    }
    if (line.starts_with("    ") && prose.ends_with("\n\n")) page.unlabelled.push_back(line);
    if (RE2::FullMatch(line, "#+ (.*)", &heading)) page.anchors.push_back(anchor_of(heading));
    prose += line + "\n";
  }
  prose = replaced(prose, R"(\s+)", " ");
  page.code_spans = all_matches(prose, "`([^`]+)`");
  page.links = all_matches(replaced(prose, "`[^`]+`", ""), R"(\]\(([^)]+)\))");
  return page;
}

const std::vector<ManualPage>& manual_pages() {
  static const std::vector<ManualPage> pages = [] {
    Words names{"README.md"};
    for (const fs::path& path : fs::recursive_directory_iterator(source_folder() / "docs")) {
      if (path.extension() == ".md") names.push_back(path.lexically_relative(source_folder()));
    }
    std::ranges::sort(names);
    std::vector<ManualPage> parsed;
    for (const std::string& name : names) parsed.push_back(parse_page(name, read_file(source_folder() / name)));
    return parsed;
  }();
  return pages;
}

}  // namespace rankstack::test
