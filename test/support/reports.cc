#include "test/support/reports.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

namespace rankstack::test {

std::string line_of(const std::string& source, const std::string& mark) {
  std::istringstream text(read_file(source_folder() / "test/programs" / source));
  int number = 1;
  for (std::string line; std::getline(text, line); ++number) {
    if ((line + " ").find("@" + mark + " ") != std::string::npos) return fmt::format("{}:{}", source, number);
  }
  throw std::runtime_error(fmt::format("{} has no line @{}", source, mark));
}

Words lines_in(const std::string& report, const std::string& source) {
  Words found;
  std::istringstream text(report);
  for (std::string line; std::getline(text, line);) {
    const size_t place = line.rfind(source + ":");
    if (place == std::string::npos || line.find("     ") == std::string::npos) continue;
    found.push_back(fmt::format("{}:{}", source, std::stoi(line.substr(place + source.size() + 1))));
  }
  return found;
}

size_t count(const std::string& text, const std::string& part) {
  size_t found = 0;
  for (size_t place = 0; (place = text.find(part, place)) != std::string::npos; place += part.size()) ++found;
  return found;
}

size_t count_reports(const std::string& text) { return count(text, "*** Process received signal ***"); }

Words report_files(const fs::path& folder, const std::string& base) {
  Words names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(base + ".")) names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

std::string only_report(const Sandbox& sandbox) {
  const Words names = report_files(sandbox.work);
  EXPECT_THAT(names, SizeIs(1));
  std::string report = names.empty() ? "" : read_file(sandbox.work / names[0]);
  EXPECT_EQ(count_reports(report), 1) << report;
  EXPECT_THAT(report, testing::EndsWith("] *** End of error message ***\n"));
  return report;
}

}  // namespace rankstack::test
