// Each link of the manual leads somewhere, and each page can be reached.
#include <algorithm>

#include "test/docs/pages.h"

namespace rankstack::test {
namespace {

TEST(ManualLinks, LeadToAFileAndAHeadingThatExist) {
  for (const ManualPage& page : manual_pages()) {
    for (const std::string& link : page.links) {
      if (link.starts_with("https://")) continue;
      SCOPED_TRACE(page.name + " links to " + link);
      const size_t mark = link.find('#');
      const fs::path file = mark == 0 ? fs::path(page.name)
                                      : (fs::path(page.name).parent_path() / link.substr(0, mark)).lexically_normal();
      EXPECT_TRUE(fs::exists(source_folder() / file));
      if (mark == std::string::npos) continue;
      EXPECT_THAT(parse_page(file, read_file(source_folder() / file)).anchors,
                  testing::Contains(link.substr(mark + 1)));
    }
  }
}

TEST(ManualLinks, OfTheReadmeReachEveryPage) {
  const ManualPage& readme = *std::ranges::find(manual_pages(), "README.md", &ManualPage::name);
  for (const ManualPage& page : manual_pages()) {
    if (&page == &readme) continue;
    EXPECT_THAT(readme.links, testing::Contains(page.name));
  }
}

}  // namespace
}  // namespace rankstack::test
