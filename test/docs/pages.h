// Reads the README and the pages in docs/, as far as their tests need Markdown.
#pragma once

#include "test/support/sandbox.h"

namespace rankstack::test {

// A line of an `sh` block, or one that follows "$ " in a `console` block.
struct ShownCommand {
  std::string text;  // without its comment
  Words output;
};

struct ManualPage {
  std::string name;  // from the top of the tree
  std::vector<ShownCommand> commands;
  std::string c_program;  // its last `c` block
  Words code_spans;
  Words links;
  Words anchors;
  Words unlabelled;  // lines of code that could hide a command
};

ManualPage parse_page(const std::string& name, const std::string& markdown);

const std::vector<ManualPage>& manual_pages();

}  // namespace rankstack::test
