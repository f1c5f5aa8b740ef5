#include "util/dwarf/names.h"

#include <dwarf.h>

#include <algorithm>
#include <utility>

#include "util/dwarf/demangle.h"

namespace rankstack::dwarf {
namespace {

std::string_view inherited_string(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
  return text != nullptr ? text : "";
}

std::string_view linkage_name(Dwarf_Die& function) {
  const std::string_view name = inherited_string(function, DW_AT_linkage_name);
  return name.empty() ? inherited_string(function, DW_AT_MIPS_linkage_name) : name;
}

bool follow(Dwarf_Die& die, unsigned link) {
  Dwarf_Attribute attribute;
  Dwarf_Die target;
  if (dwarf_formref_die(dwarf_attr(&die, link, &attribute), &target) == nullptr) return false;
  die = target;
  return true;
}

// An inlined call or a definition points to the declaration, which is what lies inside the class or namespace.
Dwarf_Die declaration_of(Dwarf_Die die) {
  constexpr int longest_chain = 16;
  for (int hops = 0; hops < longest_chain; ++hops) {
    if (!follow(die, DW_AT_abstract_origin) && !follow(die, DW_AT_specification)) break;
  }
  return die;
}

std::string_view scope_name(Dwarf_Die& scope) {
  const std::string_view name = inherited_string(scope, DW_AT_name);
  switch (dwarf_tag(&scope)) {
    case DW_TAG_namespace: return name.empty() ? "(anonymous namespace)" : name;
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type: return name.empty() ? "{unnamed type}" : name;
    case DW_TAG_module: return name;
    default: return {};
  }
}

bool has_no_scopes(Dwarf_Die& unit) {
  const int language = dwarf_srclang(&unit);
  return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 || language == DW_LANG_C11;
}

}  // namespace

const Function* FunctionNames::of(Dwarf_Die function) {
  const Function*& known = known_[function.addr];
  if (known == nullptr) known = describe(function);
  return known;
}

const Function* FunctionNames::describe(Dwarf_Die function) {
  const std::string_view linkage = linkage_name(function);
  if (is_mangled(linkage)) {
    const Function*& known = known_[static_cast<const void*>(linkage.begin())];
    if (known == nullptr) known = &functions_.emplace_back(Function{.linkage_name = linkage});
    return known;
  }
  const std::string_view name = inherited_string(function, DW_AT_name);
  return &functions_.emplace_back(
      Function{linkage, name, name.empty() ? "" : enclosing_scopes(declaration_of(function))});
}

// Entries are stored in tree order, so it is the last child that does not start after the target.
Dwarf_Die* FunctionNames::child_holding(Dwarf_Die& parent, const Dwarf_Die& target) {
  const auto [known, is_new] = children_.try_emplace(parent.addr);
  std::vector<Dwarf_Die>& children = known->second;
  Dwarf_Die child;
  for (int end = is_new ? dwarf_child(&parent, &child) : 1; end == 0; end = dwarf_siblingof(&child, &child)) {
    children.push_back(child);
  }
  const auto after = std::ranges::upper_bound(children, target.addr, {}, &Dwarf_Die::addr);
  return after == children.begin() ? nullptr : &after[-1];
}

// A function counts only for the classes inside it, such as those of its lambdas.
std::string FunctionNames::enclosing_scopes(Dwarf_Die declaration) {
  std::string scopes;
  Dwarf_Die* function = nullptr;
  Dwarf_Die unit;
  if (dwarf_diecu(&declaration, &unit, nullptr, nullptr) == nullptr || has_no_scopes(unit)) return scopes;
  for (Dwarf_Die* scope = child_holding(unit, declaration); scope != nullptr && scope->addr != declaration.addr;
       scope = child_holding(*scope, declaration)) {
    if (dwarf_tag(scope) == DW_TAG_subprogram) function = scope;
    const std::string_view name = scope_name(*scope);
    if (name.empty()) continue;
    if (Dwarf_Die* outer = std::exchange(function, nullptr)) {
      const std::string_view linkage = linkage_name(*outer);
      if (is_mangled(linkage)) scopes.clear();
      scopes.append(is_mangled(linkage) ? demangle(linkage) : std::string(inherited_string(*outer, DW_AT_name)))
          .append("::");
    }
    scopes.append(name).append("::");
  }
  return scopes;
}

}  // namespace rankstack::dwarf
