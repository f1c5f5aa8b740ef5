#include "util/dwarf/unit.h"

#include <dwarf.h>

#include <algorithm>

namespace rankstack::dwarf {
namespace {

uint64_t number_of(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&die, name, &attribute), &number);
  return number;
}

std::string_view string_of(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(dwarf_attr(&die, name, &attribute));
  return text != nullptr ? text : "";
}

// Where the functions are described: with split DWARF, in a .dwo file. Its addr is null if that cannot be found.
std::optional<Dwarf_Die> split_root(Dwarf_Die root) {
  uint8_t type = 0;
  Dwarf_Die split{};
  dwarf_cu_info(root.cu, nullptr, &type, nullptr, &split, nullptr, nullptr, nullptr);
  return type == DW_UT_skeleton ? std::optional(split) : std::nullopt;
}

Dwarf_Die describing_root(Dwarf_Die root) {
  const auto split = split_root(root);
  return split && split->addr != nullptr ? *split : root;
}

// Of two with the same code, such as aliases in assembly, the later one counts.
constexpr auto is_later = [](const auto* left, const auto* right) { return left->entry > right->entry; };

}  // namespace

void for_each_range(Dwarf_Die& die, const ElfFile& file, safe::FunctionRef<void(uint64_t, uint64_t)> visit) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
    if (start < end && file.is_code(start)) visit(start, end);
  }
}

Unit::Unit(Dwarf_Die root, const ElfFile& file, FunctionNames& names)
    : file_(file),
      names_(names),
      root_(describing_root(root)),
      entries_(root_),
      lines_(file, number_of(root, DW_AT_stmt_list)),
      folder_(string_of(root, DW_AT_comp_dir)) {
  if (root_.addr == root.addr && split_root(root)) {
    missing_file_ = string_of(root, dwarf_hasattr(&root, DW_AT_dwo_name) != 0 ? DW_AT_dwo_name : DW_AT_GNU_dwo_name);
  }
}

void Unit::add_scope(const Entry& entry, ScopeMap& found) {
  Scope* scope = nullptr;
  const auto add_range = [&](uint64_t start, uint64_t end) {
    if (scope == nullptr) scope = &scopes_.emplace_back(Scope{entry.start});
    found.add(start, end, scope);
  };
  if (entry.has(EntryReader::ranges)) {
    Dwarf_Die die = entries_.die(entry.start);
    for_each_range(die, file_, add_range);
  } else if (entry.has(EntryReader::low_pc) && entry.has(EntryReader::high_pc)) {
    Dwarf_Attribute low = entries_.attribute(entry, EntryReader::low_pc);
    Dwarf_Attribute high = entries_.attribute(entry, EntryReader::high_pc);
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    if (dwarf_formaddr(&low, &start) != 0 || !file_.is_code(start)) return;
    // Since DWARF 4 it is usually a length.
    if (dwarf_formaddr(&high, &end) != 0) end = start + entries_.number(entry, EntryReader::high_pc);
    add_range(start, end);
  }
}

// Lambdas, OpenMP regions and Fortran's contained procedures are described inside a function that does not hold
// their code, and Rust's methods inside their type.
const std::byte* Unit::collect_functions(const Entry& parent, Depth depth, bool is_in_function, int nesting,
                                         ScopeMap& found) {
  return entries_.for_each_child(parent, [&](const Entry& child) {
    const bool is_function = child.tag == DW_TAG_subprogram && !child.has(EntryReader::declaration);
    if (is_function) add_scope(child, found);
    const bool is_entered =
        child.tag == DW_TAG_namespace || child.tag == DW_TAG_module || depth == in_types ||
        (depth == in_functions && (is_function || is_in_function) && child.tag != DW_TAG_inlined_subroutine);
    if (!is_entered || nesting >= deepest_nesting) return entries_.skip(child);
    return collect_functions(child, depth, is_in_function || is_function, nesting + 1, found);
  });
}

const Unit::ScopeMap& Unit::functions(Depth depth) {
  std::optional<ScopeMap>& found = functions_[depth];
  if (!found) {
    ScopeMap all;
    collect_functions(entries_.read(static_cast<const std::byte*>(root_.addr)), depth, false, 0, all);
    all.finish(is_later);
    found = std::move(all);
  }
  return *found;
}

Unit::Scope* Unit::function_at(uint64_t address, const LineRow* row) {
  for (const Depth depth : {in_namespaces, in_functions, in_types}) {
    if (const auto* range = functions(depth).find(address)) return range->value;
    // The padding after a function is covered by that function's last row, or by a single row of its own. The
    // second could be a tiny function, but is not worth a search of all types.
    const ScopeMap& known = functions(depth);
    if (row == nullptr || known.find(row->address) != nullptr) break;
    if (depth == in_functions && known.find(row->address - 1) != nullptr &&
        known.find(lines_.end_of(*row)) != nullptr) {
      break;
    }
  }
  return nullptr;
}

const std::byte* Unit::collect_inlined(const Entry& parent, int nesting, ScopeMap& found) {
  return entries_.for_each_child(parent, [&](const Entry& child) {
    if (child.tag == DW_TAG_inlined_subroutine) add_scope(child, found);
    const bool is_block =
        child.tag == DW_TAG_lexical_block || child.tag == DW_TAG_try_block || child.tag == DW_TAG_catch_block;
    return is_block && nesting < deepest_nesting ? collect_inlined(child, nesting + 1, found) : entries_.skip(child);
  });
}

void Unit::enter(Scope& scope, const Scope* outer) {
  if (scope.function != nullptr) return;
  const Entry entry = entries_.read(scope.entry);
  ScopeMap inlined;
  collect_inlined(entry, 0, inlined);
  inlined.finish(is_later);
  scope.inlined = std::move(inlined);

  Dwarf_Die named = entries_.die(entry.start);
  if (outer != nullptr) {
    const auto number = [&](EntryReader::Noted which) { return static_cast<uint32_t>(entries_.number(entry, which)); };
    scope.call = {outer->function,
                  entry.has(EntryReader::call_file) ? source_file(number(EntryReader::call_file)) : nullptr,
                  number(EntryReader::call_line), number(EntryReader::call_column),
                  outer->call.is_known() ? &outer->call : nullptr};
    // All calls of a function share its name.
    Dwarf_Attribute link =
        entry.has(EntryReader::origin) ? entries_.attribute(entry, EntryReader::origin) : Dwarf_Attribute();
    Dwarf_Die origin;
    if (link.form != 0 && dwarf_formref_die(&link, &origin) != nullptr) named = origin;
  }
  scope.function = names_.of(named);
}

Frame Unit::frame_at(uint64_t address, std::vector<Dwarf_Die>* entered) {
  Frame frame;
  const LineRow* row = lines_.find(address);
  if (row != nullptr) frame = {nullptr, source_file(row->file), row->line, row->column};

  Scope* scope = function_at(address, row);
  const Scope* outer = nullptr;
  for (int nesting = 0; scope != nullptr && nesting < deepest_nesting; ++nesting) {
    enter(*scope, outer);
    if (entered != nullptr) entered->insert(entered->begin(), entries_.die(scope->entry));
    frame.function = scope->function;
    frame.caller = outer != nullptr ? &scope->call : nullptr;
    const auto* inner = scope->inlined.find(address);
    outer = std::exchange(scope, inner != nullptr ? inner->value : nullptr);
  }
  return frame;
}

Scopes Unit::scopes_at(uint64_t address) {
  Scopes found{.names = &names_};
  frame_at(address, &found.calls);
  if (found.calls.empty()) return found;
  // Of a function in several parts, the first is where it starts.
  for_each_range(found.calls.back(), file_, [&](uint64_t start, uint64_t /*end*/) {
    if (found.entry == 0) found.entry = start;
  });
  const LineRow* prologue = lines_.find(found.entry);
  found.body = prologue != nullptr ? lines_.end_of(*prologue) : found.entry;
  return found;
}

void Unit::add_boundaries(const ScopeMap& scopes, const Scope* outer, int nesting, std::vector<uint64_t>& boundaries) {
  std::vector<Scope*> distinct;
  for (const auto& range : scopes.ranges()) {
    boundaries.insert(boundaries.end(), {range.start, range.end});
    distinct.push_back(range.value);
  }
  std::ranges::sort(distinct);
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  for (Scope* scope : distinct) {
    enter(*scope, outer);
    if (nesting < deepest_nesting) add_boundaries(scope->inlined, scope, nesting + 1, boundaries);
  }
}

std::vector<uint64_t> Unit::boundaries() {
  std::vector<uint64_t> boundaries;
  lines_.add_boundaries(boundaries);
  // This searches as deep as any address would.
  for (const uint64_t address : boundaries) function_at(address, lines_.find(address));

  // A deeper search finds the functions of a shallower one again.
  const ScopeMap* shallower = nullptr;
  for (const std::optional<ScopeMap>& found : functions_) {
    if (!found) break;
    const ScopeMap& deeper = *found;
    ScopeMap added;
    for (const auto& [start, end, scope] : deeper.ranges()) {
      const auto* known = shallower != nullptr ? shallower->find(start) : nullptr;
      if (known == nullptr || known->end < end) added.add(start, end, scope);
    }
    add_boundaries(added, nullptr, 0, boundaries);
    shallower = &deeper;
  }
  std::ranges::sort(boundaries);
  boundaries.erase(std::unique(boundaries.begin(), boundaries.end()), boundaries.end());
  return boundaries;
}

const SourceFile* Unit::source_file(uint64_t index) {
  const auto [known, is_new] = source_files_.try_emplace(index);
  if (is_new) known->second = {lines_.file_name(index), folder_};
  return known->second.name.empty() ? nullptr : &known->second;
}

}  // namespace rankstack::dwarf
