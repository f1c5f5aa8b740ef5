#include "util/values/definition.h"

#include "util/dwarf/names.h"

namespace rankstack::values {
namespace {

// `scopes` is such as "solver::Grid::". The search gives up when it has seen `budget` entries.
Entry find_in(Entry scope, std::string_view scopes, std::string_view name, ptrdiff_t& budget) {
  const std::vector<Entry> children = children_of(scope);
  budget -= std::ssize(children);
  for (const Entry& child : children) {
    if (!is_structure(child) && tag_of(child) != DW_TAG_namespace) continue;
    const std::string_view own = name_of(child);
    if (scopes.empty() && own == name && size_of(child)) return child;
    if (own.empty() || !scopes.starts_with(own) || !scopes.substr(own.size()).starts_with("::")) continue;
    if (const Entry found = find_in(child, scopes.substr(own.size() + 2), name, budget); exists(found)) return found;
  }
  return {};
}

}  // namespace

Entry definition_of(Entry type) {
  // In C, two units may mean different things by one name.
  if (!is_structure(type) || size_of(type) || name_of(type).empty() || !is_cxx(type)) return type;
  const std::string scopes = dwarf::FunctionNames().enclosing_scopes(type);
  ptrdiff_t budget = 1'000'000;
  Dwarf_CU* unit = nullptr;
  for (Entry root;
       budget > 0 && dwarf_get_units(dwarf_cu_getdwarf(type.cu), unit, &unit, nullptr, nullptr, &root, nullptr) == 0;) {
    if (const Entry found = is_cxx(root) ? find_in(root, scopes, name_of(type), budget) : Entry(); exists(found))
      return found;
  }
  return type;
}

}  // namespace rankstack::values
