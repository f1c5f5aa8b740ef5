#include "util/dwarf/symbolizer.h"

#include <dwarf.h>

#include <ranges>
#include <stdexcept>

#include "util/dwarf/debug_info.h"
#include "util/dwarf/line_table.h"
#include "util/dwarf/names.h"
#include "util/dwarf/scopes.h"
#include "util/dwarf/symbol_table.h"

namespace rankstack::dwarf {
namespace {

uint64_t number_of(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&die, name, &attribute), &number);
  return number;
}

struct Unit {
  LineTable lines;
  std::string folder;

  SourceFrame frame_at(const LinePosition& position, std::string function) const {
    std::string file = position.line != 0 ? lines.file_name(position.file) : std::string();
    if (file.empty()) return {.function = std::move(function)};
    // Build systems hand the compiler absolute paths; the part below the build's folder says as much.
    if (file.starts_with(folder + "/") && folder.starts_with('/')) file.erase(0, folder.size() + 1);
    const bool is_relative = !file.starts_with('/');
    return {std::move(function), std::move(file), is_relative ? folder : "", position.line, position.column};
  }
};

// The line table places the innermost function; each inlined call places the function around it.
void add_frames(const Unit& unit, LinePosition position, InlineChain& chain, SourceLocation& location) {
  for (Dwarf_Die& function : std::views::reverse(chain)) {
    location.frames.push_back(unit.frame_at(position, function_name(function)));
    position = {number_of(function, DW_AT_call_file), static_cast<uint32_t>(number_of(function, DW_AT_call_line)),
                static_cast<uint32_t>(number_of(function, DW_AT_call_column))};
  }
  if (chain.empty() && position.line != 0) location.frames.push_back(unit.frame_at(position, {}));
  if (!chain.empty() && location.frames.back().function.empty()) location.frames.back().function = location.symbol;
}

void add_frames_of_unit(const DebugInfo& debug, Dwarf_Die& root, std::span<const uint64_t> addresses,
                        std::span<SourceLocation> locations) {
  std::vector<size_t> indexes = addresses_in(root, addresses, debug.file());
  // Every unit that uses an inline function claims the one copy that the linker kept.
  std::erase_if(indexes, [&](size_t index) { return !locations[index].frames.empty(); });
  if (indexes.empty() || dwarf_hasattr(&root, DW_AT_stmt_list) == 0) return;
  std::vector<uint64_t> wanted(indexes.size());
  std::ranges::transform(indexes, wanted.begin(), [&](size_t index) { return addresses[index]; });

  Dwarf_Attribute attribute;
  const char* folder = dwarf_formstring(dwarf_attr(&root, DW_AT_comp_dir, &attribute));
  const Unit unit{{debug.file(), number_of(root, DW_AT_stmt_list)}, folder != nullptr ? folder : ""};
  const std::vector<LinePosition> positions = unit.lines.find(wanted);

  // With split DWARF, the functions are described in a .dwo file.
  uint8_t unit_type = 0;
  Dwarf_Die split{};
  dwarf_cu_info(root.cu, nullptr, &unit_type, nullptr, &split, nullptr, nullptr, nullptr);
  const bool is_split = unit_type == DW_UT_skeleton && split.addr != nullptr;
  std::vector<InlineChain> chains = find_inline_chains(is_split ? split : root, wanted, debug.file());

  for (size_t index = 0; index < wanted.size(); ++index) {
    add_frames(unit, positions[index], chains[index], locations[indexes[index]]);
  }
}

void add_source_frames(const DebugInfo& debug, std::span<const uint64_t> addresses,
                       std::span<SourceLocation> locations) {
  // Each unit's own ranges are asked, since Clang writes no .debug_aranges.
  Dwarf_CU* unit = nullptr;
  Dwarf_Die root;
  while (dwarf_get_units(debug.dwarf(), unit, &unit, nullptr, nullptr, &root, nullptr) == 0) {
    add_frames_of_unit(debug, root, addresses, locations);
  }
}

void add_symbols(const ElfFile& file, std::span<const uint64_t> addresses, std::span<SourceLocation> locations) {
  for (const char* table : {".dynsym", ".symtab"}) {
    const std::vector<Symbol> symbols = find_symbols(file, table, addresses);
    for (size_t index = 0; index < symbols.size(); ++index) {
      if (!locations[index].symbol.empty()) continue;
      locations[index].symbol = demangle(symbols[index].name);
      locations[index].symbol_start = symbols[index].start;
    }
  }
}

}  // namespace

Symbolized symbolize(const Binary& binary, std::span<const uint64_t> addresses, const DebugRoots& roots,
                     uint64_t room) {
  Symbolized result{std::vector<SourceLocation>(addresses.size()), {}};
  std::optional<ElfFile> separate;
  if (binary.file == nullptr || !DebugInfo::is_in(*binary.file)) {
    separate = find_by_build_id(binary.build_id, roots);
    if (!separate && binary.file != nullptr) separate = find_by_debuglink(*binary.file, binary.path, roots);
  }
  if (binary.file != nullptr) add_symbols(*binary.file, addresses, result.locations);
  if (separate) add_symbols(*separate, addresses, result.locations);

  const ElfFile* debug_file = separate ? &*separate : binary.file;
  if (debug_file == nullptr || !DebugInfo::is_in(*debug_file)) return result;
  try {
    add_source_frames(DebugInfo(*debug_file, roots, room), addresses, result.locations);
  } catch (const std::runtime_error& error) {
    result.problem = error.what();
  }
  return result;
}

}  // namespace rankstack::dwarf
