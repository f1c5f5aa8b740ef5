#include "opal/tools/answer_addresses.h"

#include <fmt/compile.h>
#include <unistd.h>

#include <algorithm>
#include <unordered_map>

#include "opal/tools/streams.h"
#include "util/dwarf/demangle.h"
#include "util/safe/strings.h"
#include "util/safe/text.h"

namespace rankstack::tools {
namespace {

std::optional<uint64_t> parse_address(std::string_view line) {
  safe::take_prefix(line, "\xef\xbb\xbf");
  line = safe::trim(line);
  safe::take_prefix(line, "0x");
  return safe::parse_number<uint64_t>(line, 16);
}

class Answerer {
 public:
  explicit Answerer(dwarf::Symbolizer& symbolizer) : symbolizer_(symbolizer) {}

  void answer(std::string_view lines) {
    // Addresses are looked up in rising order, and answered in the order in which they came.
    std::vector<std::string_view> questions;
    std::vector<std::pair<uint64_t, size_t>> sorted;
    while (!lines.empty()) {
      const std::string_view line = questions.emplace_back(safe::take_field(lines, "\n"));
      if (const auto address = parse_address(line)) sorted.emplace_back(*address, questions.size() - 1);
    }
    std::ranges::sort(sorted);
    std::vector<uint64_t> addresses(sorted.size());
    std::vector<size_t> places(questions.size(), SIZE_MAX);
    for (size_t place = 0; place < sorted.size(); ++place) {
      addresses[place] = sorted[place].first;
      places[sorted[place].second] = place;
    }
    const std::vector<dwarf::Frame> frames = symbolizer_.frames_at(addresses);

    for (size_t index = 0; index < questions.size(); ++index) {
      // As in llvm-symbolizer, what is no address is echoed.
      if (places[index] == SIZE_MAX) {
        append_escaped(safe::trim(questions[index]));
      } else {
        append_frames(frames[places[index]], addresses[places[index]]);
      }
      text_ += '\n';
      if (text_.size() >= 1 << 16) flush();
    }
    flush();
  }

 private:
  void append_frames(const dwarf::Frame& innermost, uint64_t address) {
    for (const dwarf::Frame* frame = &innermost; frame != nullptr; frame = frame->caller) {
      const std::string_view name = frame->function != nullptr ? std::string_view(frame->function->demangled) : "";
      append_name(frame->caller == nullptr ? outermost_name(name, address) : name);
      text_ += '\n';
      if (frame->file == nullptr) {
        text_ += "??";
      } else {
        const auto& [file, folder] = *frame->file;
        if (!file.starts_with('/') && !folder.empty())
          append_escaped(folder), text_ += folder.ends_with('/') ? "" : "/";
        append_escaped(file);
      }
      std::array<char, 32> numbers;
      text_.append(numbers.data(), fmt::format_to(numbers.data(), FMT_COMPILE(":{}:{}\n"), frame->line, frame->column));
    }
  }

  // llvm-symbolizer takes this one from the symbol table.
  std::string_view outermost_name(std::string_view name, uint64_t address) {
    const dwarf::Symbol* symbol = symbolizer_.symbols().at(address);
    if (symbol == nullptr) return name;
    const auto [known, is_new] = symbol_names_.try_emplace(symbol);
    if (is_new) known->second = dwarf::demangle(symbol->name());
    return known->second;
  }

  void append_name(std::string_view name) { append_escaped(name.empty() ? "??" : name); }

  void append_escaped(std::string_view text) {
    safe::append_escaped(text, [&](std::string_view piece) { text_ += piece; });
  }

  void flush() {
    write_output(text_);
    text_.clear();
  }

  dwarf::Symbolizer& symbolizer_;
  std::unordered_map<const dwarf::Symbol*, std::string> symbol_names_;
  std::string text_;
};

}  // namespace

void answer_addresses(dwarf::Symbolizer& symbolizer) {
  constexpr size_t largest_batch = 4 << 20;
  Answerer answerer(symbolizer);
  Input input(STDIN_FILENO, "standard input");
  std::string pending;
  for (std::string_view chunk; !(chunk = input.read()).empty();) {
    pending += chunk;
    if (pending.size() < largest_batch && input.is_ready_within({})) continue;
    size_t whole = pending.rfind('\n') + 1;
    if (whole == 0 && pending.size() >= largest_batch)
      throw std::runtime_error("standard input is not one address on each line");
    answerer.answer(std::string_view(pending).substr(0, whole));
    pending.erase(0, whole);
  }
  answerer.answer(pending);
}

}  // namespace rankstack::tools
