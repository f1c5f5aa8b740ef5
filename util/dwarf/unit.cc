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

// Of two with the same code, such as aliases in assembly, the later one counts.
constexpr auto is_later = [](const auto* left, const auto* right) { return left->die.addr > right->die.addr; };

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
      root_(root),
      lines_(file, number_of(root, DW_AT_stmt_list)),
      folder_(string_of(root, DW_AT_comp_dir)) {
  uint8_t type = 0;
  Dwarf_Die split{};
  dwarf_cu_info(root.cu, nullptr, &type, nullptr, &split, nullptr, nullptr, nullptr);
  if (type != DW_UT_skeleton) return;
  if (split.addr != nullptr) {
    root_ = split;
  } else {
    missing_file_ = string_of(root, dwarf_hasattr(&root, DW_AT_dwo_name) != 0 ? DW_AT_dwo_name : DW_AT_GNU_dwo_name);
  }
}

void Unit::add_scope(Dwarf_Die& die, Scopes& found) {
  Scope* scope = nullptr;
  for_each_range(die, file_, [&](uint64_t start, uint64_t end) {
    if (scope == nullptr) scope = &scopes_.emplace_back(Scope{die});
    found.add(start, end, scope);
  });
}

// Lambdas, OpenMP regions and Fortran's contained procedures are described inside a function that does not hold
// their code, and Rust's methods inside their type.
void Unit::collect_functions(Dwarf_Die& parent, Depth depth, bool is_in_function, int nesting, Scopes& found) {
  Dwarf_Die child;
  for (int end = dwarf_child(&parent, &child); end == 0 && nesting < deepest_nesting;
       end = dwarf_siblingof(&child, &child)) {
    const int tag = dwarf_tag(&child);
    const bool is_function = tag == DW_TAG_subprogram && dwarf_hasattr(&child, DW_AT_declaration) == 0;
    if (is_function) add_scope(child, found);
    const bool is_entered =
        tag == DW_TAG_namespace || tag == DW_TAG_module || depth == in_types ||
        (depth == in_functions && (is_function || is_in_function) && tag != DW_TAG_inlined_subroutine);
    if (is_entered) collect_functions(child, depth, is_in_function || is_function, nesting + 1, found);
  }
}

const Unit::Scopes& Unit::functions(Depth depth) {
  std::optional<Scopes>& found = functions_[depth];
  if (!found) {
    collect_functions(root_, depth, false, 0, found.emplace());
    found->finish(is_later);
  }
  return *found;
}

Unit::Scope* Unit::function_at(uint64_t address, const LineRow* row) {
  for (const Depth depth : {in_namespaces, in_functions, in_types}) {
    if (const auto* range = functions(depth).find(address)) return range->value;
    // The padding after a function is covered by that function's last row.
    if (row == nullptr || functions(depth).find(row->address) != nullptr) break;
  }
  return nullptr;
}

void Unit::collect_inlined(Dwarf_Die& parent, int nesting, Scopes& found) {
  Dwarf_Die child;
  for (int end = dwarf_child(&parent, &child); end == 0 && nesting < deepest_nesting;
       end = dwarf_siblingof(&child, &child)) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_inlined_subroutine) add_scope(child, found);
    if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block)
      collect_inlined(child, nesting + 1, found);
  }
}

void Unit::enter(Scope& scope, const Scope* outer) {
  if (scope.function != nullptr) return;
  scope.function = names_.of(scope.die);
  if (outer != nullptr) {
    const bool has_file = dwarf_hasattr(&scope.die, DW_AT_call_file) != 0;
    scope.call = {outer->function, has_file ? source_file(number_of(scope.die, DW_AT_call_file)) : nullptr,
                  static_cast<uint32_t>(number_of(scope.die, DW_AT_call_line)),
                  static_cast<uint32_t>(number_of(scope.die, DW_AT_call_column)),
                  outer->call.is_known() ? &outer->call : nullptr};
  }
  collect_inlined(scope.die, 0, scope.inlined);
  scope.inlined.finish(is_later);
}

Frame Unit::frame_at(uint64_t address) {
  Frame frame;
  const LineRow* row = lines_.find(address);
  if (row != nullptr) frame = {nullptr, source_file(row->file), row->line, row->column};

  Scope* scope = function_at(address, row);
  const Scope* outer = nullptr;
  for (int nesting = 0; scope != nullptr && nesting < deepest_nesting; ++nesting) {
    enter(*scope, outer);
    frame.function = scope->function;
    frame.caller = outer != nullptr ? &scope->call : nullptr;
    const auto* inner = scope->inlined.find(address);
    outer = std::exchange(scope, inner != nullptr ? inner->value : nullptr);
  }
  return frame;
}

void Unit::add_boundaries(const Scopes& scopes, const Scope* outer, int nesting, std::vector<uint64_t>& boundaries) {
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
  const Scopes* shallower = nullptr;
  for (const std::optional<Scopes>& found : functions_) {
    if (!found) break;
    Scopes added;
    for (const auto& [start, end, scope] : found->ranges()) {
      const auto* known = shallower != nullptr ? shallower->find(start) : nullptr;
      if (known == nullptr || known->end < end) added.add(start, end, scope);
    }
    add_boundaries(added, nullptr, 0, boundaries);
    shallower = &*found;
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
