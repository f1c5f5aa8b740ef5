// One compilation unit: from an address to its line, function and inlined calls. Its tree is read only as far as
// the addresses that are asked for need. dwarf_getscopes would walk all of it for each, and loses inlined calls with
// LTO and split DWARF.
#pragma once

#include <elfutils/libdw.h>

#include <array>
#include <deque>
#include <optional>
#include <unordered_map>
#include <vector>

#include "util/dwarf/entry_reader.h"
#include "util/dwarf/frame.h"
#include "util/dwarf/line_table.h"
#include "util/dwarf/names.h"
#include "util/dwarf/range_map.h"
#include "util/dwarf/scopes.h"
#include "util/safe/function_ref.h"

namespace rankstack::dwarf {

// Leaves out the ranges of discarded code.
void for_each_range(Dwarf_Die& die, const ElfFile& file, safe::FunctionRef<void(uint64_t start, uint64_t end)> visit);

class Unit {
 public:
  // This and all below throw std::runtime_error if the unit is damaged.
  Unit(Dwarf_Die root, const ElfFile& file, FunctionNames& names);

  // `entered` gets the entry of each of its frames.
  Frame frame_at(uint64_t address, std::vector<Dwarf_Die>* entered = nullptr);
  Scopes scopes_at(uint64_t address);
  // Each address at which the answer of frame_at may change, sorted.
  std::vector<uint64_t> boundaries();

  // The .dwo file that describes its functions, if that cannot be found.
  std::string_view missing_file() const { return missing_file_; }

 private:
  struct Scope;
  using Entry = EntryReader::Entry;
  using ScopeMap = RangeMap<Scope*>;

  // A function, or a call that was inlined.
  struct Scope {
    const std::byte* entry;
    const Function* function = nullptr;  // null until it is entered
    Frame call;
    ScopeMap inlined;
  };

  // Most functions are described at the top of the unit, so the other places are searched only when that fails.
  enum Depth : uint8_t { in_namespaces, in_functions, in_types, depth_count };

  const ScopeMap& functions(Depth depth);
  Scope* function_at(uint64_t address, const LineRow* row);
  const std::byte* collect_functions(const Entry& parent, Depth depth, bool is_in_function, int nesting,
                                     ScopeMap& found);
  const std::byte* collect_inlined(const Entry& parent, int nesting, ScopeMap& found);
  void add_scope(const Entry& entry, ScopeMap& found);
  void enter(Scope& scope, const Scope* outer);
  void add_boundaries(const ScopeMap& scopes, const Scope* outer, int nesting, std::vector<uint64_t>& boundaries);
  const SourceFile* source_file(uint64_t index);

  const ElfFile& file_;
  FunctionNames& names_;
  Dwarf_Die root_;  // of the .dwo file, if it has one
  EntryReader entries_;
  LineTable lines_;
  std::string_view folder_;
  std::string_view missing_file_;
  std::array<std::optional<ScopeMap>, depth_count> functions_;
  std::deque<Scope> scopes_;
  std::unordered_map<uint64_t, SourceFile> source_files_;
};

}  // namespace rankstack::dwarf
