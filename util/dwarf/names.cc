#include "util/dwarf/names.h"

#include <cxxabi.h>
#include <dwarf.h>

#include <cstdlib>
#include <memory>
#include <optional>
#include <utility>

namespace rankstack::dwarf {
namespace {

std::string_view inherited_string(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
  return text != nullptr ? text : "";
}

std::string_view mangled_name(Dwarf_Die& function) {
  for (const unsigned attribute : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name}) {
    const std::string_view name = inherited_string(function, attribute);
    if (name.starts_with("_Z")) return name;
  }
  return {};
}

std::string linkage_or_plain_name(Dwarf_Die& function) {
  const std::string_view mangled = mangled_name(function);
  return demangle(mangled.empty() ? inherited_string(function, DW_AT_name) : mangled);
}

// An inlined call or a definition points to the declaration, which is what lies inside the class or namespace.
Dwarf_Die declaration_of(Dwarf_Die die) {
  constexpr int longest_chain = 16;
  for (int hops = 0; hops < longest_chain; ++hops) {
    Dwarf_Attribute link;
    Dwarf_Die target;
    if ((dwarf_attr(&die, DW_AT_abstract_origin, &link) == nullptr &&
         dwarf_attr(&die, DW_AT_specification, &link) == nullptr) ||
        dwarf_formref_die(&link, &target) == nullptr) {
      break;
    }
    die = target;
  }
  return die;
}

// Entries are stored in tree order, so it is the last child that does not start after the target.
std::optional<Dwarf_Die> child_holding(Dwarf_Die& parent, const Dwarf_Die& target) {
  std::optional<Dwarf_Die> holder;
  Dwarf_Die child;
  for (int end = dwarf_child(&parent, &child); end == 0 && child.addr <= target.addr;
       end = dwarf_siblingof(&child, &child)) {
    holder = child;
  }
  return holder;
}

std::string scope_name(Dwarf_Die& scope) {
  const std::string_view name = inherited_string(scope, DW_AT_name);
  switch (dwarf_tag(&scope)) {
    case DW_TAG_namespace: return name.empty() ? "(anonymous namespace)" : std::string(name);
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type: return name.empty() ? "{unnamed type}" : std::string(name);
    case DW_TAG_module: return std::string(name);
    default: return {};
  }
}

// Such as "solver::Grid::". A function counts only for the classes inside it, such as those of its lambdas.
std::string enclosing_scopes(Dwarf_Die declaration) {
  std::string scopes;
  std::string function;
  Dwarf_Die unit;
  if (dwarf_diecu(&declaration, &unit, nullptr, nullptr) == nullptr) return scopes;
  for (auto scope = child_holding(unit, declaration); scope && scope->addr != declaration.addr;
       scope = child_holding(*scope, declaration)) {
    if (dwarf_tag(&*scope) == DW_TAG_subprogram) function = linkage_or_plain_name(*scope) + "::";
    const std::string name = scope_name(*scope);
    if (name.empty()) continue;
    // A demangled name has its scopes already.
    if (function.find('(') != std::string::npos) scopes.clear();
    scopes += std::exchange(function, {}) + name + "::";
  }
  return scopes;
}

}  // namespace

std::string demangle(std::string_view symbol) {
  std::string name(symbol);
  // Without this test, a C function named "f" would be read as the type "float".
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return demangled ? demangled.get() : name;
}

std::string function_name(Dwarf_Die function) {
  const std::string name = linkage_or_plain_name(function);
  return name.empty() || !mangled_name(function).empty() ? name : enclosing_scopes(declaration_of(function)) + name;
}

}  // namespace rankstack::dwarf
