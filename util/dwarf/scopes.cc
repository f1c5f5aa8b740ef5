#include "util/dwarf/scopes.h"

#include <dwarf.h>

#include <algorithm>

namespace rankstack::dwarf {
namespace {

struct Walk {
  std::span<const uint64_t> addresses;
  const ElfFile& file;
  std::vector<InlineChain> chains;
  bool enters_everything = false;

  void visit_children(Dwarf_Die& parent) {
    Dwarf_Die child;
    for (int end = dwarf_child(&parent, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
      if (visit(child)) visit_children(child);
    }
  }

  // Returns whether to look inside.
  bool visit(Dwarf_Die& die) {
    const int tag = dwarf_tag(&die);
    if (tag == DW_TAG_namespace || tag == DW_TAG_module) return true;
    if (tag == DW_TAG_lexical_block) return enters_everything || !addresses_in(die, addresses, file).empty();
    if (tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine) return enters_everything;

    const std::vector<size_t> inside = addresses_in(die, addresses, file);
    for (const size_t index : inside) {
      if (tag == DW_TAG_subprogram) chains[index].clear();
      chains[index].push_back(die);
    }
    return enters_everything || !inside.empty();
  }
};

}  // namespace

std::vector<size_t> addresses_in(Dwarf_Die& die, std::span<const uint64_t> addresses, const ElfFile& file) {
  std::vector<size_t> inside;
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
    auto address = std::ranges::lower_bound(addresses, start);
    // The linker leaves the ranges of discarded code at or near 0.
    for (; address != addresses.end() && *address < end && start != 0 && file.is_code(start); ++address) {
      inside.push_back(address - addresses.begin());
    }
  }
  std::ranges::sort(inside);
  inside.erase(std::unique(inside.begin(), inside.end()), inside.end());
  return inside;
}

std::vector<InlineChain> find_inline_chains(Dwarf_Die& unit, std::span<const uint64_t> addresses, const ElfFile& file) {
  Walk walk{addresses, file, std::vector<InlineChain>(addresses.size())};
  walk.visit_children(unit);
  // Lambdas, OpenMP regions and Fortran's contained procedures are described inside a function that does not
  // hold their code.
  if (std::ranges::any_of(walk.chains, &InlineChain::empty)) {
    std::ranges::fill(walk.chains, InlineChain());
    walk.enters_everything = true;
    walk.visit_children(unit);
  }
  return std::move(walk.chains);
}

}  // namespace rankstack::dwarf
