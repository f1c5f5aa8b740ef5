#include "util/dwarf/symbolizer.h"

#include <fmt/format.h>
#include <libdeflate.h>

#include <stdexcept>

#include "util/dwarf/demangle.h"
#include "util/process/cgroup.h"
#include "util/process/parallel.h"

namespace rankstack::dwarf {
namespace {

void demangle_functions(std::span<const Frame> frames) {
  std::vector<const Function*> functions;
  for (const Frame& innermost : frames) {
    for (const Frame* frame = &innermost; frame != nullptr; frame = frame->caller) {
      if (frame->function != nullptr && !std::exchange(frame->function->is_demangled, true)) {
        functions.push_back(frame->function);
      }
    }
  }
  constexpr size_t batch = 256;
  process::parallel_for((functions.size() + batch - 1) / batch, true, [&](size_t index) {
    const auto rest = std::span(functions).subspan(index * batch);
    for (const Function* function : rest.first(std::min(batch, rest.size()))) {
      function->demangled = demangle(function->linkage_name.empty() ? function->name : function->linkage_name);
    }
  });
}

std::string name_for_people(const Function& function) {
  const bool has_own_name = !function.name.empty() && !is_mangled(function.name);
  return has_own_name ? function.scopes + std::string(function.name) : function.demangled;
}

SourceLocation by_symbol(const SymbolTable& symbols, uint64_t address) {
  const Symbol* symbol = symbols.at(address);
  return symbol != nullptr ? SourceLocation{demangle(symbol->name()), symbol->start, {}} : SourceLocation();
}

SourceFrame for_people(const Frame& frame) {
  SourceFrame result{.function = frame.function != nullptr ? name_for_people(*frame.function) : ""};
  if (frame.file == nullptr || frame.line == 0) return result;
  std::string_view file = frame.file->name;
  const std::string_view folder = frame.file->folder;
  // Build systems hand the compiler absolute paths; the part below the build's folder says as much.
  if (folder.starts_with('/') && file.starts_with(folder) && file.substr(folder.size()).starts_with('/')) {
    file.remove_prefix(folder.size() + 1);
  }
  return {std::move(result.function), std::string(file), std::string(file.starts_with('/') ? "" : folder), frame.line,
          frame.column};
}

}  // namespace

Symbolizer::Symbolizer(Binary binary, const SymbolizerOptions& options)
    : binary_(std::move(binary)), options_(options) {
  const ElfFile* file = binary_.file ? &*binary_.file : nullptr;
  if (file == nullptr || !DebugInfo::is_in(*file)) {
    separate_ = find_debug_file(file, binary_.path, binary_.build_id, options.search);
  }
  if (const ElfFile* debug = debug_file()) shared_part_ = find_shared_part(*debug, options.search);
}

const ElfFile* Symbolizer::debug_file() const {
  const std::optional<ElfFile>& file = separate_ ? separate_ : binary_.file;
  return file && DebugInfo::is_in(*file) ? &*file : nullptr;
}

const SymbolTable& Symbolizer::symbols() {
  if (!symbols_) {
    symbols_ =
        std::make_unique<SymbolTable>(binary_.file ? &*binary_.file : nullptr, separate_ ? &*separate_ : nullptr);
  }
  return *symbols_;
}

// A build ID can be set by hand, and outlives the editing of debug sections, so a sample of those is part of it.
std::string Symbolizer::identity() const {
  constexpr size_t sample = 1 << 16;
  std::string identity = binary_.build_id + (shared_part_ ? " dwz" : "");
  for (const char* name : {".debug_info", ".debug_line", ".debug_str", ".debug_line_str"}) {
    const Bytes contents = debug_file()->contents(name);
    const Bytes end = contents.last(std::min(sample, contents.size()));
    identity += fmt::format(" {}:{:x}", contents.size(), libdeflate_crc32(0, end.data(), end.size()));
  }
  return identity;
}

void Symbolizer::load() {
  if (std::exchange(is_loaded_, true) || !has_debug_info()) return;
  try {
    index_ = std::make_unique<IndexFile>(options_.cache.read(binary_.build_id), identity());
  } catch (const std::runtime_error&) {
    load_dwarf(options_.reach);
    // Where memory is short, lines alone may yet fit.
    if (!dwarf_ && options_.reach != Reach::lines) load_dwarf(Reach::lines);
  }
}

Scopes Symbolizer::scopes_at(uint64_t address) {
  load();
  if (index_ && is_index_usable_) load_dwarf(Reach::variables);
  return dwarf_ ? dwarf_->scopes_at(address) : Scopes();
}

void Symbolizer::load_dwarf(Reach reach) {
  is_index_usable_ = false;
  failure_.clear();
  try {
    // The reporter shares the job's memory limit, and libdw needs room beside what is inflated.
    const uint64_t room = process::memory_room() / 4 * 3;
    dwarf_ =
        std::make_unique<DwarfFrames>(DebugInfo(*debug_file(), shared_part_ ? &*shared_part_ : nullptr, room, reach));
  } catch (const std::runtime_error& error) {
    failure_ = error.what();
  }
}

std::vector<Frame> Symbolizer::look_up(std::span<const uint64_t> addresses) {
  if (!addresses.empty()) load();
  try {
    if (index_ && is_index_usable_) return index_->look_up(addresses);
  } catch (const std::runtime_error&) {
    load_dwarf(Reach::lines);
  }
  return dwarf_ ? dwarf_->look_up(addresses) : std::vector<Frame>(addresses.size());
}

std::vector<Frame> Symbolizer::frames_at(std::span<const uint64_t> addresses) {
  std::vector<Frame> frames = look_up(addresses);
  demangle_functions(frames);
  return frames;
}

std::vector<SourceLocation> Symbolizer::name(std::span<const uint64_t> addresses) const {
  const SymbolTable few(binary_.file ? &*binary_.file : nullptr, separate_ ? &*separate_ : nullptr, addresses);
  std::vector<SourceLocation> locations;
  for (const uint64_t address : addresses) locations.push_back(by_symbol(few, address));
  return locations;
}

std::vector<SourceLocation> Symbolizer::locate(std::span<const uint64_t> addresses) {
  const std::vector<Frame> frames = frames_at(addresses);
  std::vector<SourceLocation> locations(addresses.size());
  for (size_t index = 0; index < addresses.size(); ++index) {
    SourceLocation& location = locations[index] = by_symbol(symbols(), addresses[index]);
    if (frames[index].function == nullptr && frames[index].line == 0) continue;
    for (const Frame* frame = &frames[index]; frame != nullptr; frame = frame->caller) {
      location.frames.push_back(for_people(*frame));
    }
    if (location.frames.back().function.empty()) location.frames.back().function = location.symbol;
  }
  return locations;
}

std::string Symbolizer::problem() const {
  if (!failure_.empty()) return failure_;
  if (dwarf_ && !dwarf_->problem().empty()) return dwarf_->problem();
  const std::optional<ElfFile>& file = separate_ ? separate_ : binary_.file;
  if (file && file->is_cut_short()) return fmt::format("{} is cut short or damaged", file->path());
  if (file && has_debug_info() && !shared_part_ && file->section(".gnu_debugaltlink") != nullptr) {
    return fmt::format("{}, which has some of its names, cannot be found",
                       string_at(file->contents(".gnu_debugaltlink"), 0));
  }
  return {};
}

void Symbolizer::update_cache() {
  if (!options_.cache.is_on() || binary_.build_id.empty()) return;
  if (index_ && is_index_usable_) options_.cache.mark_as_used(binary_.build_id);
  if (!dwarf_ || !problem().empty()) return;
  options_.cache.prepare();
  const std::vector<Row> rows = dwarf_->all_rows();
  const std::string index = problem().empty() ? encode_index(rows, identity()) : "";
  if (!index.empty()) options_.cache.write(binary_.build_id, index);
}

}  // namespace rankstack::dwarf
