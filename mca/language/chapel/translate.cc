// Names Chapel procedures from the tables that the compiler puts into a program for its runtime's own stack traces.
// Each procedure has two entries in chpl_funSymTable, its names in C and in Chapel, and two in chpl_filenumSymTable, an
// index into chpl_filenameTable and the line of its declaration. chpl_sizeSymTable counts entries.

#include <algorithm>
#include <map>
#include <unordered_map>

#include "mca/host/subject.h"
#include "mca/language/chapel/manifest.h"
#include "util/process/environment.h"
#include "util/process/module_file.h"
#include "util/safe/strings.h"

namespace rankstack::mca::language_chapel {
namespace {

constexpr size_t longest_name = 1024;
constexpr int32_t most_entries = 1 << 22;

struct Procedure {
  std::string name;
  std::string file;
  unsigned line;
};

// They are constant, so it does not matter whether the process has gone on.
class Tables {
 public:
  Tables(const Subject& subject, const process::Module& module) : space_(subject.space) {
    const process::ModuleSymbols symbols(space_, subject.pid, module);
    const auto size = symbols.find("chpl_sizeSymTable");
    if (!size) return;
    const std::vector<int32_t> count = read_array<int32_t>(size, 1);
    const std::vector<int32_t> file_count = read_array<int32_t>(symbols.find("chpl_filenameTableSize"), 1);
    if (count.empty() || file_count.empty()) return;
    names_ = read_array<uint64_t>(symbols.find("chpl_funSymTable"), count[0]);
    places_ = read_array<int32_t>(symbols.find("chpl_filenumSymTable"), count[0]);
    files_ = read_array<uint64_t>(symbols.find("chpl_filenameTable"), file_count[0]);
    for (size_t index = 0; index + 1 < std::min(names_.size(), places_.size()); index += 2) {
      by_symbol_.try_emplace(text_at(names_[index]), index);
    }
  }

  bool is_empty() const { return by_symbol_.empty(); }

  std::optional<Procedure> find(std::string_view symbol) const {
    // A copy that the C compiler has made has a suffix.
    const auto found = by_symbol_.find(std::string(safe::take_field(symbol, ".")));
    if (found == by_symbol_.end() || found->first.empty()) return std::nullopt;
    const size_t index = found->second;
    const auto file = static_cast<size_t>(places_[index]);
    const bool has_place = file < files_.size() && places_[index + 1] > 0;
    return Procedure{text_at(names_[index + 1]), has_place ? text_at(files_[file]) : "",
                     has_place ? static_cast<unsigned>(places_[index + 1]) : 0};
  }

 private:
  template <class T>
  std::vector<T> read_array(std::optional<uint64_t> address, int32_t count) const {
    std::vector<T> items(address && count > 0 && count <= most_entries ? count : 0);
    if (address && !space_.read_now(*address, items.data(), items.size() * sizeof(T))) items.clear();
    return items;
  }

  // Letter by letter, since that goes through the cache of pages.
  std::string text_at(uint64_t address) const {
    std::string text;
    for (char letter = 0; text.size() < longest_name && space_.read(address++, letter) && letter != '\0';)
      text += letter;
    return text;
  }

  const process::AddressSpace& space_;
  std::vector<uint64_t> names_;
  std::vector<int32_t> places_;
  std::vector<uint64_t> files_;
  std::unordered_map<std::string, size_t> by_symbol_;
};

// As Chapel's runtime reads it: by its first letter.
bool is_turned_off(const Subject& subject) {
  const process::Environment environment = process::read_environment(subject.space, subject.pid);
  const auto wish = environment.find("CHPL_RT_UNWIND");
  return wish != environment.end() && wish->second.find_first_of("0fFnN") == 0;
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

bool is_task_wrapper(std::string_view symbol) {
  return starts_with_any(symbol, {"wrapon_fn", "wrapcoforall_fn", "wrapbegin_fn", "wrapcobegin_fn", "_local_wrap"});
}

// Any other function that is not in the table may be the user's own C.
bool is_of_runtime(std::string_view symbol) {
  return symbol == "main" || is_task_wrapper(symbol) || starts_with_any(symbol, {"chpl_", "qthread_", "qt_", "gasnet"});
}

void translate_frame(const rankstack_native_frame& frame, const Tables& tables, rankstack_translation* translation) {
  const std::string_view symbol = frame.is_inlined ? frame.function : frame.symbol;
  auto procedure = tables.find(symbol);
  // With -g, the compiler gives the lines of the Chapel source.
  if (procedure && std::string_view(frame.file).ends_with(".chpl"))
    *procedure = {procedure->name, frame.file, frame.line};
  if (procedure)
    translation->rename(translation, &frame, procedure->name.c_str(), procedure->file.c_str(), procedure->line);
  const bool is_internal = procedure && procedure->file.find("/modules/internal/") != std::string::npos;
  const bool is_runtime = procedure ? is_internal || is_task_wrapper(symbol) : is_of_runtime(symbol);
  if (is_runtime && !frame.is_inlined) translation->fold(translation, &frame);
}

void translate(const rankstack_host* /*host*/, const rankstack_process* process, const rankstack_thread* threads,
               size_t thread_count, rankstack_translation* translation) {
  const Subject& subject = Subject::of(process);
  std::map<const process::Module*, Tables> modules;
  // The symbols of a library are searched only if one of its frames looks like Chapel's.
  for (const rankstack_thread& thread : std::span(threads, thread_count)) {
    for (const rankstack_native_frame& frame : std::span(thread.frames, thread.frame_count)) {
      const process::Module* module = subject.space.module_at(frame.pc - 1);
      const bool is_likely = std::string_view(frame.symbol).find("chpl") != std::string_view::npos ||
                             std::string_view(frame.module).find(".so") == std::string_view::npos;
      if (module != nullptr && is_likely) modules.try_emplace(module, subject, *module);
    }
  }
  std::erase_if(modules, [](const auto& entry) { return entry.second.is_empty(); });
  if (modules.empty() || is_turned_off(subject)) return;
  for (const rankstack_thread& thread : std::span(threads, thread_count)) {
    for (const rankstack_native_frame& frame : std::span(thread.frames, thread.frame_count)) {
      const auto found = modules.find(subject.space.module_at(frame.pc - 1));
      if (found != modules.end()) translate_frame(frame, found->second, translation);
    }
  }
}

constexpr rankstack_language operations{translate};

}  // namespace

extern const rankstack_component reporter_half{RANKSTACK_COMPONENT_VERSION, &manifest, nullptr, &operations};

}  // namespace rankstack::mca::language_chapel
