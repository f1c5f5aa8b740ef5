#include "opal/tools/answer_addresses.h"

#include <fmt/compile.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "opal/tools/streams.h"
#include "util/dwarf/demangle.h"
#include "util/process/parallel.h"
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

struct Question {
  std::string_view line;
  std::optional<uint64_t> address;
  dwarf::Frame frame;
  const dwarf::Symbol* symbol = nullptr;
};

void append_escaped(std::string_view piece, std::string& text) {
  safe::append_escaped(piece, [&](std::string_view part) { text += part; });
}

void append_frame(const dwarf::Frame& frame, std::string_view name, std::string& text) {
  append_escaped(name.empty() ? "??" : name, text);
  text += '\n';
  if (frame.file == nullptr) {
    text += "??";
  } else {
    const auto& [file, folder] = *frame.file;
    if (!file.starts_with('/') && !folder.empty()) {
      append_escaped(folder, text);
      if (!folder.ends_with('/')) text += '/';
    }
    append_escaped(file, text);
  }
  std::array<char, 32> numbers;
  const char* end = fmt::format_to(numbers.data(), FMT_COMPILE(":{}:{}\n"), frame.line, frame.column);
  text.append(numbers.data(), end - numbers.data());
}

// As in llvm-symbolizer, what is no address is echoed, and the outermost name is that in the binary's own symbols.
void append_answer(const Question& question, std::string& text) {
  if (!question.address) append_escaped(safe::trim(question.line), text);
  for (const dwarf::Frame* frame = question.address ? &question.frame : nullptr; frame != nullptr;
       frame = frame->caller) {
    const dwarf::Function* function = frame->function;
    const dwarf::Symbol* symbol = frame->caller == nullptr ? question.symbol : nullptr;
    if (symbol != nullptr &&
        (function == nullptr || (symbol->is_in_binary && symbol->name() != function->linkage_name))) {
      append_frame(*frame, dwarf::demangle(symbol->name()), text);
    } else {
      append_frame(*frame, function != nullptr ? std::string_view(function->demangled) : "", text);
    }
  }
  text += '\n';
}

// Each thread makes the text of a run of answers, and writes it when its turn has come.
void write_answers(std::span<const Question> questions) {
  constexpr size_t run = 256;
  std::mutex mutex;
  std::condition_variable turn_changed;
  size_t turn = 0;
  process::parallel_for((questions.size() + run - 1) / run, true, [&](size_t index) {
    thread_local std::string text;
    text.clear();
    for (const Question& question : questions.subspan(index * run, std::min(run, questions.size() - index * run))) {
      append_answer(question, text);
    }
    std::unique_lock lock(mutex);
    turn_changed.wait(lock, [&] { return turn == index; });
    ++turn;
    turn_changed.notify_all();
    write_output(text);
  });
}

struct Batch {
  std::vector<Question> questions;
  std::vector<uint64_t> addresses;  // sorted
  std::vector<size_t> askers;       // for each of those, an index into the questions
};

Batch read_batch(std::string_view lines, const dwarf::SymbolTable& symbols) {
  Batch batch;
  std::vector<std::pair<uint64_t, size_t>> sorted;
  batch.questions.reserve(std::ranges::count(lines, '\n') + 1);
  sorted.reserve(batch.questions.capacity());
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    lines = safe::skip(lines, line.size() + 1);
    const std::optional<uint64_t> address = parse_address(line);
    if (address) sorted.emplace_back(*address, batch.questions.size());
    batch.questions.push_back({line, address});
  }
  std::ranges::sort(sorted, {}, &std::pair<uint64_t, size_t>::first);
  batch.addresses.reserve(sorted.size());
  batch.askers.reserve(sorted.size());
  for (const auto& [address, asker] : sorted) {
    batch.addresses.push_back(address);
    batch.askers.push_back(asker);
    batch.questions[asker].symbol = symbols.at(address);
  }
  return batch;
}

void answer(std::string_view lines, dwarf::Symbolizer& symbolizer) {
  if (lines.empty()) return;
  // Inflating keeps only one processor busy to the end.
  Batch batch;
  process::parallel_for(2, !symbolizer.is_loaded(), [&](size_t task) {
    if (task == 0) symbolizer.load();
    if (task == 1) batch = read_batch(lines, symbolizer.symbols());
  });
  const std::vector<dwarf::Frame> frames = symbolizer.frames_at(batch.addresses);
  for (size_t place = 0; place < frames.size(); ++place) batch.questions[batch.askers[place]].frame = frames[place];
  write_answers(batch.questions);
}

}  // namespace

void answer_addresses(dwarf::Symbolizer& symbolizer) {
  constexpr size_t largest_batch = 4 << 20;
  Input input(STDIN_FILENO, "standard input");
  std::string pending;
  for (std::string_view chunk; !(chunk = input.read()).empty();) {
    pending += chunk;
    if (pending.size() < largest_batch && input.is_ready_within({})) continue;
    const size_t whole = pending.rfind('\n') + 1;
    if (whole == 0 && pending.size() >= largest_batch) {
      throw std::runtime_error("standard input is not one address on each line");
    }
    answer(std::string_view(pending).substr(0, whole), symbolizer);
    pending.erase(0, whole);
  }
  answer(pending, symbolizer);
}

}  // namespace rankstack::tools
