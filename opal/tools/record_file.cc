#include "opal/tools/record_file.h"

#include <fmt/format.h>

#include "mca/record/read_json.h"
#include "util/safe/strings.h"

namespace rankstack::tools {
namespace {

constexpr size_t longest_line = 256 << 20;
constexpr size_t most_messages = 5;

std::string_view without_mark(std::string_view text) {
  safe::take_prefix(text, "\xef\xbb\xbf");
  return safe::trim(text);
}

class Reader {
 public:
  explicit Reader(const std::string& name) : name_(name) {}

  void add_line(std::string_view line, bool is_whole) {
    ++number_;
    line = without_mark(line);
    if (line.empty()) return;
    const std::string fault = add_record(line);
    if (fault.empty()) return;
    if (first_fault_.empty()) first_fault_ = fault;
    // A line that a kill cut short has no end, so the next was appended to it.
    constexpr std::string_view start = R"({"host":")";
    const size_t second = line.rfind(start);
    const bool has_second = second != 0 && second != std::string_view::npos && add_record(line.substr(second)).empty();
    const bool is_cut = has_second || (!is_whole && (number_ > 1 || line.starts_with(start)));
    is_ours_ |= is_cut;
    if (file_.messages.size() == most_messages) return;
    file_.messages.push_back(is_cut ? fmt::format("{}: line {} is cut short, and is left out", name_, number_)
                                    : fmt::format("{}: line {} is left out: {}", name_, number_, fault));
  }

  RecordFile finish() {
    if (file_.records.empty() && !is_ours_) {
      file_.messages = {
          fmt::format("{} is not a record: {}", name_, first_fault_.empty() ? "it is empty" : first_fault_)};
    }
    return std::move(file_);
  }

 private:
  // Returns what is wrong with it, if anything.
  std::string add_record(std::string_view line) {
    try {
      file_.records.push_back(record::from_json_line(line));
      return {};
    } catch (const std::invalid_argument& error) {
      return error.what();
    } catch (const record::NewerSchema& error) {
      throw std::runtime_error(fmt::format("cannot read {}: {}", name_, error.what()));
    }
  }

  const std::string& name_;
  RecordFile file_;
  size_t number_ = 0;
  std::string first_fault_;
  bool is_ours_ = false;
};

}  // namespace

bool is_record_file(std::string_view name, std::string_view start) {
  start = without_mark(start);
  return name.ends_with(".jsonl") ||
         (start.starts_with('{') &&
          safe::first(start, start.find('\n')).find("\"schema\"") != std::string_view::npos) ||
         start.starts_with(R"({"host":)");
}

RecordFile read_record_file(const std::string& name, std::string_view start, Input& input) {
  Reader reader(name);
  std::string line;
  for (std::string_view chunk = start; !chunk.empty(); chunk = input.read()) {
    for (size_t end = 0; (end = chunk.find('\n')) != std::string_view::npos; chunk.remove_prefix(end + 1)) {
      reader.add_line(line.append(chunk.substr(0, end)), true);
      line.clear();
    }
    line += chunk;
    if (line.size() > longest_line)
      throw std::runtime_error(fmt::format("cannot read {}: a line is longer than 256 MiB", name));
  }
  reader.add_line(line, false);
  return reader.finish();
}

}  // namespace rankstack::tools
