// The lines of a report that the agent can write as well as the reporter. The header, the frames and the footer
// have Open MPI's shape, on which users' scripts depend.
#pragma once

#include <csignal>
#include <cstdint>
#include <optional>
#include <string_view>

#include "mca/record/event.h"
#include "util/safe/text.h"

namespace rankstack::render {

struct Heading {
  record::Event event;
  int rank = -1;
  int size = -1;
  bool is_child = false;
  int thread = 0;
  std::string_view thread_name;
};

// Where a frame is. `offset` counts from the symbol if one is named, and else from the module's load bias.
struct Place {
  uint64_t address = 0;
  std::string_view module;
  std::string_view symbol;
  std::optional<uint64_t> offset;
};

inline constexpr std::string_view detail_indent = "     ";

// Such as "[n17:48211] ".
safe::FixedText<128> process_prefix(std::string_view host, int pid);

class Lines {
 public:
  Lines(safe::Text& text, std::string_view prefix) : text_(text), prefix_(prefix) {}

  void line(const auto&... parts) { ((text_ << prefix_) << ... << parts) << '\n'; }
  // A line that says more of the frame above it.
  void detail(const auto&... parts) { line(detail_indent, parts...); }

  void header(const Heading& heading);
  void frame(uint32_t depth, const Place& place);
  void left_out(uint32_t count, uint32_t cycle);
  void stopped(std::string_view reason);
  // So that a log can be sorted into its jobs.
  void job(std::string_view name);
  void build_id(std::string_view module, std::string_view id);
  void note(std::string_view message);
  void footer();

 private:
  void signal_lines(const record::Signal& signal);

  safe::Text& text_;
  std::string_view prefix_;
};

}  // namespace rankstack::render
